"""A free distribution over the node's states for each setting of its parents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlatent.families.base import Family, FamilyError, Shape, setting_of
from bnlatent.support.arrays import Floats, Ints, code_type

_EXACT = 1e-12
_ROUNDING_PER_CELL = 0.005  # what printing two decimals can lose
_MOST_ROUNDING = 0.02


@dataclass(frozen=True)
class Categorical(Family):
    name = "categorical"

    def count(self, shape: Shape) -> tuple[int, str]:
        rows, columns = self.dimensions(shape)
        sizes = [len(level.labels) for level in self.levels(shape)]
        return rows * (columns - 1), " × ".join([*product_terms(sizes), f"({columns} − 1)"])

    def checked(self, table: Floats, shape: Shape) -> Floats:
        for row in np.flatnonzero((table < 0).any(axis=1))[:1]:
            raise FamilyError("holds a negative number. Probabilities lie from 0 to 1.", row)
        sums = table.sum(axis=1)
        errors = np.abs(sums - 1)
        allowed = min(_ROUNDING_PER_CELL * table.shape[1], _MOST_ROUNDING) - _EXACT
        for row in np.flatnonzero(errors > allowed)[:1]:
            raise FamilyError(f"sums to {sums[row]:.6g}. Make it sum to 1.", row)
        return table / np.where(errors > _EXACT, sums, 1.0)[:, None]

    def sample(
        self, table: Floats, shape: Shape, parents: list[Any], size: int, rng: np.random.Generator
    ) -> Ints:
        return draw_states(table, setting_of(shape, parents, size), rng)


def product_terms(sizes: list[int]) -> list[str]:
    """The factors of a product, with long ones written as powers."""
    if len(sizes) <= 4:
        return [str(size) for size in sizes]
    powers = {size: sizes.count(size) for size in sizes}
    return [f"{size}^{power}" if power > 1 else str(size) for size, power in powers.items()]


def draw_states(probabilities: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """A state from each of the given rows, by a binary search of all their totals at once."""
    states = probabilities.shape[1]
    totals = probabilities.cumsum(axis=1)
    totals = (totals / totals[:, -1:]).ravel()
    targets, first = rng.random(len(rows)), rows * states
    drawn = np.zeros(len(rows), np.intp)
    for bit in reversed(range((states - 1).bit_length())):
        below = np.minimum(drawn + ((1 << bit) - 1), states - 1)
        drawn += (totals[first + below] <= targets) * (1 << bit)
    return drawn.astype(code_type(states))
