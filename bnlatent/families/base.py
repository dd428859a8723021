"""What every family of nodes provides.

A family's parameters are one two-dimensional table. Its rows are all combinations of some levels,
the last changing fastest; for most families the levels are the parents.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bnlatent.support.arrays import Floats, Ints


class Level(NamedTuple):
    """A name and the labels under it, such as a parent and its states."""

    name: str
    labels: tuple[str, ...]


class Shape(NamedTuple):
    """A node's parents and states. A numeric parent has no labels, a numeric node no states."""

    parents: tuple[Level, ...]
    states: tuple[str, ...]

    @property
    def parent_sizes(self) -> tuple[int, ...]:
        return tuple(len(parent.labels) for parent in self.parents)


class FamilyError(Exception):
    """A table or an option that a family cannot take. The caller adds the node and the line."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        super().__init__(problem)
        self.row = row


@dataclass(frozen=True)
class Family:
    name: ClassVar[str]

    def levels(self, shape: Shape) -> tuple[Level, ...]:
        return shape.parents

    def columns(self, shape: Shape) -> tuple[str, ...]:
        return shape.states

    def dimensions(self, shape: Shape) -> tuple[int, int]:
        """The table's rows and columns, found without making it."""
        rows = math.prod(len(level.labels) for level in self.levels(shape))
        return rows, len(self.columns(shape))

    def count(self, shape: Shape) -> tuple[int, str]:
        """The number of free parameters, and the arithmetic that gives it."""
        raise NotImplementedError

    def checked(self, table: Floats, shape: Shape) -> Floats:
        """A table that a user gave, made exact, or a FamilyError."""
        raise NotImplementedError

    def sample(
        self, table: Floats, shape: Shape, parents: list[Any], size: int, rng: np.random.Generator
    ) -> Ints | Floats:
        """One value a row, given each parent's codes or numbers."""
        raise NotImplementedError


def setting_of(shape: Shape, parents: list[Ints], size: int) -> Ints:
    """The table row that each data row's parents select."""
    setting = np.zeros(size, np.intp)
    for codes, states in zip(parents, shape.parent_sizes, strict=True):
        setting *= states
        setting += codes
    return setting
