"""The coordinates in which acceleration moves: signed square roots of probabilities."""

import numpy as np

from bnlatent.learning.model import Model, Step
from bnlatent.support.arrays import Floats

_LONGEST_MOVE = 0.2
_FLOOR = 1e-30  # EM never moves a cell away from exactly zero
_LEAST_INFORMATION = 1e-12


class Chart:
    def __init__(self, model: Model, start: Step) -> None:
        self._model = model
        self._floor = np.where(start.theta > 0, _FLOOR, 0.0)
        self._least = _LEAST_INFORMATION * model.weight

    def locate(self, step: Step, near: Floats | None) -> tuple[Floats, Floats]:
        """A step's point, with the signs of one nearby, and the gradient there."""
        point, following = np.sqrt(step.theta), np.sqrt(step.following)
        if near is not None:
            point, following = np.copysign(point, near), np.copysign(following, near)
        return point, (following - point) * (4 * step.reach + self._least)

    def unweighted(self, step: Step, gradient: Floats) -> Floats:
        """The move that EM would make for a gradient."""
        return gradient / (4 * step.reach + self._least)

    def limited(self, move: Floats) -> Floats:
        return np.minimum(np.maximum(move, -_LONGEST_MOVE), _LONGEST_MOVE)

    def theta_at(self, point: Floats) -> Floats | None:
        """None where a point is no valid theta."""
        return self._model.normalised(point * point + self._floor)
