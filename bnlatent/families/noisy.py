"""Noisy-MAX and noisy-OR: each cause has an effect by itself, and the node takes the highest.

The table has a row for the leak and one for each state of a parent but its first, which has no
effect. A row is the distribution of that cause's effect. The engine gets a chain that takes in one
effect at a time, so that work grows with the number of parents and not with their settings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlatent.families.base import (
    ONE,
    ZERO,
    FamilyError,
    Level,
    Part,
    Shape,
    term_labels,
    term_rows,
)
from bnlatent.families.categorical import Probabilities, chance_as_row, draw_states
from bnlatent.families.scored import Observations
from bnlatent.support.arrays import Floats, Ints


@dataclass(frozen=True)
class NoisyMax(Probabilities):
    name = "noisy-max"
    rows_are_settings = False

    def check(self, shape: Shape) -> None:
        self.levels(shape)

    def levels(self, shape: Shape) -> tuple[Level, ...]:
        return (Level("cause", term_labels("leak", shape, short=True)),)

    def parts(self, shape: Shape) -> Iterator[Part]:
        rows, states = self.dimensions(shape)
        cells, count = np.arange(rows * states).reshape(rows, states), len(shape.parents)
        higher = np.maximum.outer(np.arange(states), np.arange(states))
        highest = np.where(higher[..., None] == np.arange(states), ONE, ZERO)
        so_far = [*(("so far", parent) for parent in range(count)), count]
        for parent in reversed(range(count)):
            yield Part((so_far[parent], ("effect", parent), so_far[parent + 1]), highest)
            effects = np.vstack([highest[0, 0], cells[term_rows(shape, parent)]])
            yield Part((parent, ("effect", parent)), effects)
        yield Part((so_far[0],), cells[0])

    def as_categorical(self, table: Floats, shape: Shape) -> Floats:
        at_most = table[:1].cumsum(axis=1)
        for parent in range(len(shape.parents)):
            effect = _effects(table, shape, parent).cumsum(axis=1)
            at_most = (at_most[:, None] * effect).reshape(-1, table.shape[1])
        return np.asarray(np.maximum(np.diff(at_most, prepend=0, axis=1), 0))

    def sample(
        self, table: Floats, shape: Shape, seen: Observations, rng: np.random.Generator
    ) -> Ints:
        drawn = draw_states(table, np.zeros(len(seen), np.intp), rng)
        for parent, codes in enumerate(seen.parents):
            drawn = np.maximum(drawn, draw_states(_effects(table, shape, parent), codes, rng))
        return drawn


@dataclass(frozen=True)
class NoisyOr(NoisyMax):
    name = "noisy-or"

    def check(self, shape: Shape) -> None:
        super().check(shape)
        if len(shape.states) != 2:
            found = len(shape.states)
            raise FamilyError(
                f"noisy-or needs two states, not {found}. Declare them, or use noisy-max."
            )

    def cells_of(self, row: Any, key: str) -> Any:
        return chance_as_row(row, key)


def _effects(table: Floats, shape: Shape, parent: int) -> Floats:
    return np.vstack([np.eye(1, table.shape[1]), table[term_rows(shape, parent)]])
