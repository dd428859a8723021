"""The coordinates in which acceleration moves: signed square roots of probabilities, and other
parameters as they are."""

import numpy as np

from bnlatent.learning.model import Iterate, Model
from bnlatent.support.arrays import Floats

_LONGEST_MOVE = 0.2
_FLOOR = 1e-30  # EM never moves a cell away from exactly zero
_LEAST_INFORMATION = 1e-12


class Coordinates:
    def __init__(self, model: Model, start: Iterate) -> None:
        self._space, self._layout = model.space, model.layout
        self._is_root = self._space.is_probability
        self._floor = np.where((start.theta > 0) & self._is_root, _FLOOR, 0.0)
        self._longest = np.where(self._is_root, _LONGEST_MOVE, np.inf)
        self._longest[~self._space.free] = 0
        self._least = _LEAST_INFORMATION * model.weight

    def _point(self, theta: Floats, near: Floats | None) -> Floats:
        point = np.sqrt(np.abs(theta))
        point = point if near is None else np.copysign(point, near)
        return np.where(self._is_root, point, theta) if self._space.estimators else point

    def locate(self, iterate: Iterate, near: Floats | None) -> tuple[Floats, Floats]:
        """A step's point, with the signs of one nearby, and the gradient there."""
        point = self._point(iterate.theta, near)
        return point, self.fisher_product(iterate, self._point(iterate.following, near) - point)

    def fisher_product(self, iterate: Iterate, move: Floats, undo: bool = False) -> Floats:
        """The gradient for which EM would make a move; or, to undo that, the move."""
        information = 4 * iterate.row_counts + self._least
        result = move / information if undo else move * information
        for key, estimator in self._space.estimators.items():
            table, own = self._layout.table(iterate.theta, key), self._layout.table(move, key)
            self._layout.table(result, key)[:] = estimator.fisher_product(
                table, iterate.statistics[key], own, undo
            )
        return np.asarray(result)

    def limited(self, move: Floats) -> Floats:
        return np.minimum(np.maximum(move, -self._longest), self._longest)

    def theta_at(self, point: Floats) -> Floats | None:
        """None where a point is no valid theta."""
        squares = point * point + self._floor
        return self._space.valid(
            np.where(self._is_root, squares, point) if self._space.estimators else squares
        )
