"""What every family of nodes provides.

A family's parameters are one two-dimensional table. Its rows are all combinations of some levels,
the last changing fastest; for most families the levels are the parents. The engine gets either
`parts`, which are tables made of the table's cells, or a scorer of each row of data.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from bnlatent.support.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from bnlatent.families.likelihood import Estimator, Likelihood, Observations

ZERO, ONE = -2, -1
"""What stands for these constants among a part's cells."""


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


class Knowledge(NamedTuple):
    """What is known of each cell beforehand. A fixed cell has equal bounds."""

    lower: Floats
    upper: Floats
    prior: Floats | None
    """Pseudo-counts of probabilities; for other parameters, the values that `confidence` backs."""
    confidence: float

    @property
    def free(self) -> Bools:
        return self.lower < self.upper


class Part(NamedTuple):
    """A distribution over the last variable of `scope`.

    A variable is a parent's position, the number of parents for the node itself, or any other key
    for a helper with as many states, which is in state 0 whenever the node is in its lowest.
    """

    scope: tuple[Hashable, ...]
    cells: Ints
    """Positions in the flattened table."""


class FamilyError(Exception):
    """A table or an option that a family cannot take. The caller adds the node and the line."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        super().__init__(problem)
        self.row = row


def refuse_rows(wrong: Bools, problem: str) -> None:
    """Refuse the first row that is marked, or that has a marked cell."""
    for row in np.flatnonzero(wrong.reshape(len(wrong), -1).any(axis=1))[:1]:
        raise FamilyError(problem, int(row))


@dataclass(frozen=True)
class Family:
    """A subclass's fields are its keys in a network file."""

    name: ClassVar[str]
    is_numeric: ClassVar[bool] = False
    """Whether the node holds numbers in place of states. It is then an observed leaf."""
    is_whole: ClassVar[bool] = False
    holds_probabilities: ClassVar[bool] = False
    """Whether each row of the table is a distribution, which needs no estimator of its own."""
    takes_numbers: ClassVar[bool] = False
    """Whether parents may be numeric inputs."""
    rows_are_settings: ClassVar[bool] = True
    zero_rules_out: ClassVar[bool] = True
    """Whether a zero in the table makes some values impossible."""
    bare_number_problem: ClassVar[str] = ""
    """Why one number cannot bound or fix a whole row, if it cannot."""

    def check(self, shape: Shape) -> None:
        """Raise a FamilyError if a node of this family cannot have these parents and states."""

    def can_share_with(self, other: "Family") -> bool:
        return self.name == other.name

    def with_parent_states(self, spellings: list[dict[str, str]]) -> "Family":
        """The same family after its parents' states are renamed."""
        return self

    @property
    def ranks_own_states(self) -> bool:
        """Whether the order of the node's states changes the model, and not just its labels."""
        return False

    @property
    def ranks_parent_states(self) -> bool:
        """Whether a parent's first state has a meaning that the others lack."""
        return False

    @property
    def lists_lowest_first(self) -> bool:
        return True

    def lowest_state(self, shape: Shape) -> int:
        return 0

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

    def count_free(self, free: Bools) -> int:
        """The same where some cells are fixed."""
        return int(free.sum())

    def rows_with(self, row: int, column: int) -> int | slice:
        """The rows that repeat the parameter in a cell."""
        return row

    def cells_of(self, row: Any, key: str) -> Any:
        """A row of `table` or another key as a list, if it is in a short form of this family's."""
        return row

    def written(self, row: list[float]) -> Any:
        return row

    def checked(self, table: Floats, shape: Shape) -> Floats:
        """A table that a user gave, made exact, or a FamilyError."""
        raise NotImplementedError

    def checked_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Bounds with all that they imply, or a FamilyError. They are infinite where not given."""
        raise NotImplementedError

    def sample(
        self, table: Floats, shape: Shape, seen: "Observations", rng: np.random.Generator
    ) -> Ints | Floats:
        """A state, or a row of numbers, for each row in which all the parents are known."""
        raise NotImplementedError

    def generic(self, shape: Shape, rng: np.random.Generator) -> Floats:
        """A random table of moderate values, with no coincidences among them."""
        raise NotImplementedError

    def gradient(self, table: Floats, statistics: Floats) -> Floats:
        """Of the log-likelihood in each cell, from the statistics that the scorer gathers."""
        raise NotImplementedError

    def drawn_prior(self, prior: Floats, confidence: float, rng: np.random.Generator) -> Floats:
        """The table that another `confidence` cases, drawn from the prior's, would give."""
        raise NotImplementedError

    def independent_columns(self) -> bool:
        """Whether the node's columns are taken to be independent, given its parents."""
        return False

    def positive_columns(self, shape: Shape) -> slice:
        """The columns that cannot be negative."""
        return slice(None)

    def parts(self, shape: Shape) -> Iterator[Part]:
        """Children first. A family without parts has a scorer."""
        return iter(())

    def causes(self, shape: Shape) -> list[Ints]:
        """For a node that takes the highest of independent effects: the leak's and each parent's
        (state, effect from the lowest up) cells. Approximate inference uses these, not parts."""
        return []

    def likelihood(self, shape: Shape, seen: "Observations") -> "Likelihood":
        raise NotImplementedError

    def estimator(
        self, shape: Shape, knowledge: Knowledge, seen: "list[Observations]"
    ) -> "Estimator":
        raise NotImplementedError

    def as_categorical(self, table: Floats, shape: Shape) -> Floats:
        """The distribution over the states for each setting of the parents."""
        raise FamilyError(f"a {self.name} node has no table of probabilities.")

    def from_categorical(self, chances: Floats, shape: Shape) -> Floats:
        """The table that comes nearest to such distributions."""
        return chances

    def positions(self, table: Floats, shape: Shape) -> Floats:
        """(row, measure): how high each row puts the node, from 0 to 1."""
        return table @ np.linspace(0, 1, table.shape[1])[:, None]

    def renamed(self, table: Floats, shape: Shape, parent: int, sources: Ints) -> Floats | None:
        """Where rows are not settings: the table for reordered states of a parent, if any."""
        return None

    def effects(self, table: Floats, shape: Shape, parent: int) -> Floats:
        """Where rows are not settings: how high each state of a parent puts the node."""
        own = self.positions(table, shape)[term_rows(shape, parent), 0]
        return np.append(0.0, own)

    def data_columns(self, node: str) -> tuple[str, ...]:
        return (node,)

    @property
    def extra_column(self) -> str | None:
        """A column of numbers that the node depends on without it being a parent."""
        return None

    def wrong_values(self, values: Floats, extras: Floats | None) -> tuple[Bools, str]:
        """Which of a numeric node's rows it cannot hold, and why."""
        return np.zeros(len(values), bool), ""

    def expected(
        self, table: Floats, shape: Shape, seen: "Observations", chances: Floats
    ) -> Floats:
        """A numeric node's means, given the chances of its open parents' settings."""
        raise NotImplementedError


def product_terms(sizes: tuple[int, ...]) -> list[str]:
    """The factors of a product, with long ones written as powers."""
    if len(sizes) <= 4:
        return [str(size) for size in sizes]
    powers = {size: sizes.count(size) for size in sizes}
    return [f"{size}^{power}" if power > 1 else str(size) for size, power in powers.items()]


def term_labels(first: str, shape: Shape, short: bool) -> tuple[str, ...]:
    """A constant term, then one for each numeric parent and each state but a parent's first."""
    labels = [first]
    for name, states in shape.parents:
        is_plain = not states or (short and len(states) == 2)
        labels += [name] if is_plain else [f"{name}={state}" for state in states[1:]]
    if len(set(labels)) < len(labels):
        raise FamilyError(f"a parent's name clashes with a term such as {first!r}. Rename it.")
    return tuple(labels)


def term_rows(shape: Shape, parent: int) -> slice:
    widths = [size - 1 if size else 1 for size in shape.parent_sizes]
    return slice(1 + sum(widths[:parent]), 1 + sum(widths[: parent + 1]))


def spread_out(values: Floats) -> Floats:
    """Each column from 0 to 1, so that its units do not matter."""
    spans = np.ptp(values, axis=0)
    return np.asarray((values - values.min(axis=0)) / np.where(spans > 0, spans, 1))
