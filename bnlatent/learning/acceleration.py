"""Quasi-Newton acceleration of EM.

An EM step is the gradient divided by the information that complete data would hold. L-BFGS learns
the rest of the curvature from successive steps (after Jamshidian and Jennrich, 1997). It moves
square roots of probabilities, in which an optimum at zero is an ordinary one. A move that would
lower the objective is shortened, and at last replaced by the plain step.
"""

from collections.abc import Iterator

import numpy as np

from bnlatent.learning.model import Iterate, Model
from bnlatent.support.arrays import Floats
from bnlatent.support.compiled import kernel, part

MOST_REJECTIONS = 2
"""Of one direction. After that the plain step is the better use of an E-step."""

_MEMORY = 16  # moves that are kept; more gave no fewer iterations
_BOOST, _MOST_BOOST = 3.0, 1000.0  # near a saddle, how fast moves lengthen, and how far
_LEAST_SHORTENING = 0.1  # the parabola is no guide beyond it
_LEAST_CURVATURE = 1e-3  # as a share of the slope; with less, the next move would be wild


def plain(model: Model, iterate: Iterate) -> Iterator[Iterate]:
    while True:
        iterate = model.iterate_at(iterate.following, iterate.warm_start)
        yield iterate


def accelerated(model: Model, iterate: Iterate) -> Iterator[Iterate]:
    """Yields the best iterate so far after each E-step."""
    space, start = model.space, iterate.theta
    curvature = _Curvature(len(start))
    point, gradient = _located(model, iterate, None)
    longest, boost = space.longest_move, 1.0
    while True:
        move = boost * curvature.direction(gradient, model, iterate)
        move = np.minimum(np.maximum(move, -longest), longest)
        slope, trial = dot(move, gradient), None
        for _ in range(MOST_REJECTIONS if slope > 0 else 0):
            theta = space.theta_at(point + move, start)
            trial = None if theta is None else model.iterate_at(theta, iterate.warm_start)
            if trial and trial.objective >= iterate.objective:
                break
            loss = iterate.objective - trial.objective if trial else 0.0
            if trial:
                yield iterate
            shortening = max(slope / (2 * (slope + loss)), _LEAST_SHORTENING)  # a parabola's top
            move, slope = move * shortening, slope * shortening
            trial, boost = None, 1.0
        target = point + move if trial else point
        if not trial:
            trial = model.iterate_at(iterate.following, iterate.warm_start)
            curvature.forget()
        iterate, before = trial, (point, gradient)
        yield iterate
        point, gradient = _located(model, iterate, target)
        is_curved = curvature.learn(point, gradient, *before)
        boost = 1.0 if is_curved else min(_BOOST * boost, _MOST_BOOST)


def _located(model: Model, iterate: Iterate, near: Floats | None) -> tuple[Floats, Floats]:
    """An iterate's coordinates, on the side of some that are near, and the gradient there."""
    point = model.space.coordinates(iterate.theta, near)
    plain_move = model.space.coordinates(iterate.following, near) - point
    return point, model.fisher_product(iterate, plain_move)


class _Curvature:
    """The last few moves, and how the gradient fell along each."""

    def __init__(self, size: int) -> None:
        self._moves, self._falls = np.empty((2, _MEMORY + 1, size))
        self._products, self._shares = np.empty((2, _MEMORY + 1))
        self._count = 0

    def forget(self) -> None:
        self._count = 0

    def learn(self, point: Floats, gradient: Floats, before: Floats, steeper: Floats) -> bool:
        at = self._count % (_MEMORY + 1)
        move = np.subtract(point, before, out=self._moves[at])
        self._products[at] = dot(move, np.subtract(steeper, gradient, out=self._falls[at]))
        is_curved = bool(self._products[at] > _LEAST_CURVATURE * abs(dot(move, steeper)))
        self._count += is_curved
        return is_curved

    def direction(self, gradient: Floats, model: Model, iterate: Iterate) -> Floats:
        memory = self._moves, self._falls, self._products, self._shares, self._count
        direction = gradient.copy()
        _recur(direction, *memory, True)
        direction = model.fisher_product(iterate, direction, undo=True)
        if self._count:
            last = (self._count - 1) % (_MEMORY + 1)
            expected = dot(
                self._falls[last], model.fisher_product(iterate, self._falls[last], undo=True)
            )
            direction *= max(1.0, self._products[last] / expected) if expected > 0 else 1.0
        _recur(direction, *memory, False)
        return direction


@part
def _inner(left: Floats, right: Floats) -> float:
    even = odd = 0.0
    for at in range(0, len(left) - 1, 2):
        even += left[at] * right[at]
        odd += left[at + 1] * right[at + 1]
    return even + odd + (left[-1] * right[-1] if len(left) & 1 else 0.0)


@kernel
def dot(left: Floats, right: Floats) -> float:
    """Unlike BLAS, this adds in the same order whatever the number of threads."""
    return _inner(left, right)


@kernel
def _recur(
    vector: Floats,
    moves: Floats,
    falls: Floats,
    products: Floats,
    shares: Floats,
    count: int,
    newest_first: bool,
) -> None:
    """One of the two loops of L-BFGS."""
    kept = min(count, _MEMORY)
    for turn in range(kept):
        at = (count - 1 - turn if newest_first else count - kept + turn) % (_MEMORY + 1)
        probe, added = (moves[at], falls[at]) if newest_first else (falls[at], moves[at])
        share = _inner(probe, vector) / products[at]
        amount = -share if newest_first else shares[at] - share
        shares[at] = share
        for cell in range(len(vector)):
            vector[cell] += amount * added[cell]
