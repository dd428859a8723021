"""A free distribution over the node's states for each setting of its parents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlatent.families.base import Family, FamilyError, Part, Shape, product_terms, refuse_rows
from bnlatent.families.likelihood import Observations
from bnlatent.support.arrays import Bools, Floats, Ints, code_type

_EXACT = 1e-12
_ROUNDING_PER_CELL = 0.005  # what printing two decimals can lose
_MOST_ROUNDING = 0.02


@dataclass(frozen=True)
class Probabilities(Family):
    """A family whose table's rows are distributions."""

    holds_probabilities = True

    def count(self, shape: Shape) -> tuple[int, str]:
        rows, columns = self.dimensions(shape)
        sizes = tuple(len(level.labels) for level in self.levels(shape))
        return rows * (columns - 1), " × ".join([*product_terms(sizes), f"({columns} − 1)"])

    def count_free(self, free: Bools) -> int:
        return int(np.maximum(free.sum(axis=1) - 1, 0).sum())

    def generic(self, shape: Shape, rng: np.random.Generator) -> Floats:
        table = rng.gamma(0.7, size=self.dimensions(shape)) + 0.05
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def checked(self, table: Floats, shape: Shape) -> Floats:
        refuse_rows(table < 0, "holds a negative number. Probabilities lie from 0 to 1.")
        sums = table.sum(axis=1)
        errors = np.abs(sums - 1)
        for row in np.flatnonzero(errors > _rounding(table))[:1]:
            raise FamilyError(f"sums to {sums[row]:.6g}. Make it sum to 1.", int(row))
        return table / np.where(errors > _EXACT, sums, 1.0)[:, None]

    def checked_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        given = np.concatenate([lower, upper], axis=1)
        refuse_rows(np.isfinite(given) & ((given < 0) | (given > 1)), "lie outside 0 to 1.")
        lower, upper = np.maximum(lower, 0), np.minimum(upper, 1)
        least, most = lower.sum(axis=1), upper.sum(axis=1)
        is_set = (lower == upper).all(axis=1) & (np.abs(least - 1) <= _rounding(lower))
        refuse_rows((least > 1 + _EXACT) & ~is_set, "force the row to sum to more than 1.")
        refuse_rows((most < 1 - _EXACT) & ~is_set, "keep the row from summing to 1.")
        upper = np.where((least > 1 - _EXACT)[:, None], lower, upper)
        lower = np.where((most < 1 + _EXACT)[:, None], upper, lower)
        is_implied = (lower < upper) & ((lower < upper).sum(axis=1) == 1)[:, None]
        rest = lower + 1 - least[:, None]
        scale = np.where(is_set & (np.abs(least - 1) > _EXACT), least, 1.0)[:, None]
        return np.where(is_implied, rest, lower) / scale, np.where(is_implied, rest, upper) / scale


@dataclass(frozen=True)
class Categorical(Probabilities):
    name = "categorical"

    def parts(self, shape: Shape) -> Iterator[Part]:
        sizes = (*shape.parent_sizes, len(shape.states))
        yield Part(tuple(range(len(sizes))), np.arange(np.prod(sizes)).reshape(sizes))

    def as_categorical(self, table: Floats, shape: Shape) -> Floats:
        return table

    def sample(
        self, table: Floats, shape: Shape, seen: Observations, rng: np.random.Generator
    ) -> Ints:
        return draw_states(table, seen.settings(shape)[0], rng)


def _rounding(table: Floats) -> float:
    return float(min(_ROUNDING_PER_CELL * table.shape[1], _MOST_ROUNDING) - _EXACT)


def chance_as_row(row: Any, key: str) -> Any:
    """A single number, where a row has two cells, is the chance of the second."""
    chance = row[0] if isinstance(row, list | tuple) and len(row) == 1 else row
    if isinstance(chance, list | tuple | dict | np.ndarray) or key == "prior":
        return row
    try:
        return [1 - float(chance) if key.endswith(("table", "initial")) else "_", chance]
    except (TypeError, ValueError):
        return [chance, chance]


def draw_states(probabilities: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """A state from each of the given rows, by a binary search of all their totals at once."""
    states = probabilities.shape[1]
    totals = probabilities.cumsum(axis=1)
    totals = (totals / totals[:, -1:]).ravel()
    targets, first = rng.random(len(rows)), rows.astype(np.intp, copy=False) * states
    drawn = np.zeros(len(rows), np.intp)
    for bit in reversed(range((states - 1).bit_length())):
        below = np.minimum(drawn + ((1 << bit) - 1), states - 1)
        drawn += (totals[first + below] <= targets) * (1 << bit)
    return drawn.astype(code_type(states))
