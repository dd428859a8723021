"""A node's linear predictor: a table of terms' coefficients, times each row's values of the terms.

The terms are a constant, each numeric parent, and each state but the first of a discrete parent.
"""

import numpy as np

from bnlatent.families.likelihood import Observations
from bnlatent.families.shapes import Shape
from bnlatent.families.tables import term_rows
from bnlatent.support.arrays import Bools, Floats

_REPEATED = 1e-13  # of a term's size: what is left of it beyond the others is then rounding


class Design:
    """A row's terms are those of its known parents plus those of a setting of the open ones."""

    def __init__(self, shape: Shape, seen: Observations) -> None:
        terms = term_rows(shape, len(shape.parents)).start
        self.known = np.zeros((terms, len(seen)))
        """(term, row)"""
        self.open = np.zeros((1, terms))
        """(setting, term)"""
        self.known[0] = 1
        for parent, (values, size) in enumerate(zip(seen.parents, shape.parent_sizes, strict=True)):
            rows = term_rows(shape, parent)
            if values is None:
                self.open = self.open.repeat(size, axis=0)
                self.open[:, rows] = np.tile(np.eye(size)[:, 1:], (len(self.open) // size, 1))
            else:
                self.known[rows] = values == np.arange(1, size)[:, None] if size else values

    @classmethod
    def of_all_settings(cls, shape: Shape) -> "Design":
        """One row, in which every parent is open."""
        unseen = Observations(np.ones(1), [None] * len(shape.parents), np.zeros((1, 0)), None)
        return cls(shape, unseen)

    def predictors(self, table: Floats, rows: slice) -> Floats:
        """(setting, column of the table, row)"""
        return np.asarray(table.T @ self.known[:, rows] + (self.open @ table)[..., None])

    def terms(self, setting: int, rows: slice, basis: Floats | None) -> Floats:
        """(term, row)"""
        values = self.known[:, rows] + self.open[setting, :, None]
        return np.asarray(values if basis is None else basis @ values)


class Basis:
    """Mixes of the terms in which the numeric ones are centred, uncorrelated and of size 1.

    In them a year and its square are no harder to fit than any two inputs. A term with a fixed
    coefficient is mixed with no other, so that a move along the others leaves it fixed.
    """

    def __init__(self, shape: Shape, seen: list[Observations], is_free: Bools) -> None:
        numeric = [parent for parent, size in enumerate(shape.parent_sizes) if not size]
        terms = [0, *(term_rows(shape, parent).start for parent in numeric)]
        inputs = [np.concatenate([[], *(each.parents[at] for each in seen)]) for at in numeric]
        values = np.array([np.ones(sum(map(len, seen))), *inputs])
        self.is_plain = not numeric
        self.mixes = np.eye(len(is_free))
        """(mix, term)"""
        low, high = np.zeros(len(is_free)), np.ones(len(is_free))
        if values.size:
            own = _uncorrelated(values, is_free[terms])
            self.mixes[np.ix_(terms, terms)] = own
            low[terms], high[terms] = (own @ values).min(axis=1), (own @ values).max(axis=1)
        self.inverse = np.linalg.inv(self.mixes)
        self.middle, self.radius = (low + high) / 2, (high - low) / 2
        """Of each mix's values."""


def _uncorrelated(values: Floats, is_free: Bools) -> Floats:
    """By Gram and Schmidt's method."""
    mixes, mixed = np.eye(len(values)), values.copy()
    settled = [0] if is_free[0] else []
    for term in range(1, len(values)):
        is_new, least = bool(is_free[term]), _REPEATED * _size(values[term])
        for earlier in settled if is_new else ():
            overlap = np.mean(mixed[term] * mixed[earlier])
            rest = mixed[term] - overlap * mixed[earlier]
            if _size(rest) <= least:
                is_new = False  # it repeats the others, which the findings will say
                break
            mixed[term] = rest
            mixes[term] -= overlap * mixes[earlier]
        length = _size(mixed[term]) or 1.0
        mixed[term] /= length
        mixes[term] /= length
        if is_new:
            settled.append(term)
    return mixes


def _size(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
