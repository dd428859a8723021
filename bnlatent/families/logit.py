"""A discrete node regressed on its parents, numeric or not.

The table has a row of coefficients for each term. Its first column is zero, so each other cell is
a change in the log-odds of that state against the first.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bnlatent.families.base import (
    Family,
    FamilyError,
    Knowledge,
    Level,
    Shape,
    refuse_rows,
    term_labels,
    term_rows,
)
from bnlatent.families.categorical import draw_states
from bnlatent.families.likelihood import Estimator, Likelihood, Observations, Update
from bnlatent.support.arrays import Bools, Floats, Ints

_MOST_COEFFICIENTS = 2000
_SEPARATED = 1e-5
_REPEATED = 1e-13  # of a term's size: what is left of it beyond the others is then rounding


@dataclass(frozen=True)
class Logit(Family):
    name = "logit"
    takes_numbers = True
    rows_are_settings = False
    zero_rules_out = False

    def check(self, shape: Shape) -> None:
        if (count := self.count(shape)[0]) > _MOST_COEFFICIENTS:
            raise FamilyError(
                f"its {count:,} coefficients pass the limit of {_MOST_COEFFICIENTS:,}. "
                "If a parent holds measurements, mark it `numeric: true`."
            )

    def levels(self, shape: Shape) -> tuple[Level, ...]:
        return (Level("term", term_labels("intercept", shape, short=False)),)

    def count(self, shape: Shape) -> tuple[int, str]:
        terms, states = self.dimensions(shape)
        return terms * (states - 1), f"{terms} × ({states} − 1)"

    def checked(self, table: Floats, shape: Shape) -> Floats:
        return table - table[:, :1]

    def checked_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        is_bounded = (lower < upper) & (np.isfinite(lower) | np.isfinite(upper))
        refuse_rows(is_bounded, "bound a logit's coefficient, which can only be fixed or free.")
        is_moved = (lower[:, 0] > 0) | (upper[:, 0] < 0)
        refuse_rows(is_moved, "move the first state, which is the reference. Write 0 or _ for it.")
        lower[:, 0] = upper[:, 0] = 0
        return lower, upper

    def generic(self, shape: Shape, rng: np.random.Generator) -> Floats:
        spread = 1.5 / np.sqrt(len(shape.parents) + 1)
        return self.checked(rng.normal(0, spread, self.dimensions(shape)), shape)

    def gradient(self, table: Floats, statistics: Floats) -> Floats:
        """In the scorer's basis."""
        return np.insert(statistics[: table[:, 1:].size].reshape(len(table), -1), 0, 0, axis=1)

    def positive_columns(self, shape: Shape) -> slice:
        return slice(0)

    def likelihood(self, shape: Shape, seen: Observations) -> Likelihood:
        return _Regression(shape, seen)

    def estimator(self, shape: Shape, knowledge: Knowledge, seen: list[Observations]) -> Estimator:
        return _Newton(shape, knowledge, seen)

    def sample(
        self, table: Floats, shape: Shape, seen: Observations, rng: np.random.Generator
    ) -> Ints:
        chances = np.exp(_Regression(shape, seen).log_chances(table, slice(None))[0].T)
        return draw_states(chances, np.arange(len(seen)), rng)

    def as_categorical(self, table: Floats, shape: Shape) -> Floats:
        if not all(shape.parent_sizes):
            raise FamilyError("a logit of numeric inputs has no table of probabilities.")
        unseen = Observations(np.ones(1), [None] * len(shape.parents), np.zeros((1, 0)), None)
        return np.asarray(
            np.exp(_Regression(shape, unseen).log_chances(table, slice(None))[..., 0])
        )

    def from_categorical(self, chances: Floats, shape: Shape) -> Floats:
        unseen = Observations(np.ones(1), [None] * len(shape.parents), np.zeros((1, 0)), None)
        regression, logs = _Regression(shape, unseen), np.log(np.maximum(chances, 1e-300))
        design = regression.open + regression.known.T
        return np.asarray(np.linalg.lstsq(design, logs - logs[:, :1])[0])

    def positions(self, table: Floats, shape: Shape) -> Floats:
        return np.asarray(
            table @ np.linspace(-0.25, 0.25, table.shape[1])[:, None] / table.shape[1]
        )

    def renamed(self, table: Floats, shape: Shape, parent: int, sources: Ints) -> Floats:
        rows, table = term_rows(shape, parent), table.copy()
        effects = np.vstack([np.zeros(table.shape[1]), table[rows]])[sources]
        table[0] += effects[0]
        table[rows] = effects[1:] - effects[0]
        return table


class _Regression(Likelihood):
    """A row's terms are those of its known parents plus those of a setting of the open ones."""

    cost = 60

    def __init__(self, shape: Shape, seen: Observations) -> None:
        terms = term_rows(shape, len(shape.parents)).start
        self.known, self.open = np.zeros((terms, len(seen))), np.zeros((1, terms))
        self.known[0] = 1
        for parent, (values, size) in enumerate(zip(seen.parents, shape.parent_sizes, strict=True)):
            rows = term_rows(shape, parent)
            if values is None:
                self.open = self.open.repeat(size, axis=0)
                self.open[:, rows] = np.tile(np.eye(size)[:, 1:], (len(self.open) // size, 1))
            else:
                self.known[rows] = values == np.arange(1, size)[:, None] if size else values

    def log_chances(self, table: Floats, rows: slice) -> Floats:
        """(setting, state, row)"""
        odds = table.T @ self.known[:, rows] + (self.open @ table)[..., None]
        odds -= odds.max(axis=1, keepdims=True)
        return np.asarray(odds - np.log(np.exp(odds).sum(axis=1, keepdims=True)))

    def write_logs(self, table: Floats, rows: slice, out: Floats) -> None:
        out.T[:] = self.log_chances(table, rows).reshape(out.shape[::-1])

    def gather(self, table: Floats, rows: slice, flows: Floats) -> Floats:
        """The gradient, the information and the terms' products, in the basis and in one vector."""
        (terms, states), chances = table.shape, np.exp(self.log_chances(table, rows))
        gradient, products = np.zeros((terms, states)), np.zeros((terms, terms))
        information = np.zeros((terms, states - 1, terms, states - 1))
        by_setting = np.ascontiguousarray(flows.T).reshape(chances.shape)
        for extra, counts, fitted in zip(self.open, by_setting, chances, strict=True):
            design, totals = self.known[:, rows] + extra[:, None], counts.sum(axis=0)
            design = design if self.basis is None else self.basis @ design
            gradient += design @ (counts - totals * fitted).T
            products += design * totals @ design.T
            for a, b in itertools.combinations_with_replacement(range(1, states), 2):
                block = design * (totals * fitted[a] * ((a == b) - fitted[b])) @ design.T
                information[:, a - 1, :, b - 1] += block
                information[:, b - 1, :, a - 1] += block * (a != b)
        return np.concatenate([gradient[:, 1:].ravel(), information.ravel(), products.ravel()])


class _Newton(Estimator):
    """One Newton step, shortened so that it cannot lower the likelihood (Bach, 2010)."""

    def __init__(self, shape: Shape, knowledge: Knowledge, seen: list[Observations]) -> None:
        self.knowledge, self._free = knowledge, knowledge.free[:, 1:].ravel()
        terms = len(knowledge.lower)
        numeric = [parent for parent, size in enumerate(shape.parent_sizes) if not size]
        rows = [0, *(term_rows(shape, parent).start for parent in numeric)]
        columns = [np.concatenate([[], *(each.parents[at] for each in seen)]) for at in numeric]
        design = np.array([np.ones(sum(map(len, seen))), *columns])
        self._basis = np.eye(terms)
        low, high = np.zeros(terms), np.ones(terms)
        if design.size:
            own = _uncorrelated(design, np.asarray(knowledge.free[rows, 1:].all(axis=1)))
            self._basis[np.ix_(rows, rows)] = own
            low[rows], high[rows] = (own @ design).min(axis=1), (own @ design).max(axis=1)
        self.basis = self._basis if numeric else None
        self._inverse = np.linalg.inv(self._basis)
        self._middle, self._radius = (low + high) / 2, (high - low) / 2
        self.scale = np.broadcast_to(
            np.abs(self._basis).sum(axis=0)[:, None], knowledge.lower.shape
        )

    def start(self, rng: np.random.Generator | None) -> Floats:
        if rng is None:
            return np.zeros(self.scale.shape)
        spans = np.where(self._radius > 0, 2 * self._radius, 1.0)
        table = rng.normal(0, 0.5, self.scale.shape) / spans[:, None] * self.knowledge.free
        table[0] -= self._middle[1:] @ table[1:]
        return np.asarray(self._basis.T @ table)

    def _parts(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        count, terms, free = len(self._free), len(self.scale), self._free
        gradient, information, products = np.split(statistics, [count, count + count**2])
        information = information.reshape(count, count)[np.ix_(free, free)]
        return gradient[free], information, products.reshape(terms, terms)

    def _as_table(self, values: Floats) -> Floats:
        table = np.zeros(self.scale.shape)
        table[self.knowledge.free] = values
        return table

    def update(self, table: Floats, statistics: Floats) -> Update:
        gradient, information, products = self._parts(statistics)
        move = self._as_table(_solve(information, gradient))
        apart = move[:, :, None] - move[:, None, :]
        centre, swing = (
            np.tensordot(self._middle, apart, 1),
            np.tensordot(self._radius, abs(apart), 1),
        )
        widest = float((centre + swing).max())
        share = np.log1p(widest) / widest if widest > 1e-12 else 1.0
        row_counts = np.where(products.diagonal() > 0, products[0, 0], 0.0)
        return Update(table + share * self._basis.T @ move, row_counts)

    def valid(self, table: Floats) -> Floats:
        return np.asarray(np.clip(table - table[:, :1], *self.knowledge[:2]))

    def fisher_product(self, table: Floats, statistics: Floats, move: Floats, undo: bool) -> Floats:
        information, free = self._parts(statistics)[1], self.knowledge.free
        if undo:
            solved = _solve(information, (self._basis @ move)[free])
            return np.asarray(self._basis.T @ self._as_table(solved))
        gradient = information @ (self._inverse.T @ move)[free]
        return np.asarray(self._inverse @ self._as_table(gradient))

    def findings(self, table: Floats, statistics: Floats) -> Iterator[str]:
        _, information, products = self._parts(statistics)
        even = np.kron(products, np.eye(table.shape[1] - 1))[np.ix_(self._free, self._free)]
        scale = 1 / np.sqrt(even.diagonal() + 1e-300)
        sizes, axes = np.linalg.eigh(even * scale * scale[:, None])
        kept = sizes > 1e-12
        if not kept[even.diagonal() > 0].all():
            yield "has terms that repeat each other here, so their coefficients are arbitrary"
        whitening = axes[:, kept] / np.sqrt(sizes[kept]) * scale[:, None]
        if (np.linalg.eigvalsh(whitening.T @ information @ whitening) < _SEPARATED).any():
            yield (
                "shows perfect separation: its parents predict a state without error, so some "
                "coefficients grow without limit and their sizes mean nothing"
            )


def _uncorrelated(design: Floats, is_free: Bools) -> Floats:
    """Mixes of the (term, row) design's terms that are centred, uncorrelated and of size 1.

    In them a year and its square are no harder to fit than any two inputs. A term with a fixed
    coefficient is mixed with no other, so that a move along the others leaves it fixed.
    """
    basis, done = np.eye(len(design)), [0] if is_free[0] else []
    mixed = design.copy()
    for term in range(1, len(design)):
        size = np.sqrt(np.mean(design[term] ** 2)) or 1.0
        for earlier in done if is_free[term] else ():
            overlap = np.mean(mixed[term] * mixed[earlier])
            rest = mixed[term] - overlap * mixed[earlier]
            if np.sqrt(np.mean(rest**2)) < _REPEATED * size:
                break  # it repeats the others, which the findings will say
            mixed[term], basis[term] = rest, basis[term] - overlap * basis[earlier]
        else:
            done += [term] if is_free[term] else []
        length = np.sqrt(np.mean(mixed[term] ** 2)) or 1.0
        mixed[term], basis[term] = mixed[term] / length, basis[term] / length
    return basis


def _solve(information: Floats, gradient: Floats) -> Floats:
    """Scaled first, so that the terms' units do not decide what counts as singular."""
    scale = 1 / np.sqrt(np.where(information.diagonal() > 1e-200, information.diagonal(), np.inf))
    scaled = information * scale * scale[:, None]
    return np.asarray(np.linalg.lstsq(scaled, gradient * scale, rcond=1e-14)[0] * scale)
