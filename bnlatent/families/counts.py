"""What the families of counts share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bnlatent.families.base import Family
from bnlatent.families.estimator import UNREACHED, Estimator
from bnlatent.families.likelihood import Likelihood, Observations
from bnlatent.families.shapes import Domain, Shape, refuse_rows
from bnlatent.families.tables import moved_in_logs
from bnlatent.support.arrays import Bools, Floats

_LEAST_SCALE = 1e-4  # of a mean, where all the counts are 0


@dataclass(frozen=True)
class Counts(Family):
    """Counts without an upper limit. A row of the table begins with the mean."""

    domain = Domain.COUNTS
    cell_range = (0.0, math.inf)

    def wrong_values(self, values: Floats, extras: Floats | None) -> tuple[Bools, str]:
        return not_counts(values[:, 0]), "is not a count. A count is a whole number, 0 or more."

    def checked(self, table: Floats, shape: Shape) -> Floats:
        refuse_rows(table < 0, "is negative. Make it 0 or more.")
        return table

    def checked_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        refuse_rows(upper < 0, "allow only negative values.")
        return np.maximum(lower, 0), upper

    def expected(self, table: Floats, shape: Shape, seen: Observations, chances: Floats) -> Floats:
        return mean_over_settings(table[:, 0], shape, seen, chances)[:, None]

    def interval_end(
        self, table: Floats, errors: Floats, deviate: float, has_prior: Bools
    ) -> Floats:
        return moved_in_logs(table, deviate * errors)


class SeenCounts:
    """The counts that a table is learned from, for the sake of its starts."""

    def __init__(self, seen: list[Observations]) -> None:
        self._values = np.concatenate([*(each.values[:, 0] for each in seen), [1.0]])
        weights = np.concatenate([*(each.weights for each in seen), [UNREACHED]])
        self._chances = weights / weights.sum()
        self.mean = float(self._values @ self._chances)
        self.variance = float((self._values - self.mean) ** 2 @ self._chances)
        self.scale = math.sqrt(self.mean) + _LEAST_SCALE

    def starting_means(self, rows: int, rng: np.random.Generator | None) -> Floats:
        """A little above counts that occur, since a mean of 0 could never grow."""
        if rng is None:
            return np.full((rows, 1), self.mean)
        drawn = rng.choice(self._values, (rows, 1), p=self._chances)
        return np.asarray(drawn + self.scale * rng.uniform(0.05, 0.5, drawn.shape))


class CountEstimator(Estimator):
    """For a table whose cells cannot be negative."""

    def project(self, table: Floats) -> Floats | None:
        lower, upper = self.knowledge.lower, self.knowledge.upper
        return None if ((table < 0) & (lower == 0)).any() else np.clip(table, lower, upper)


def not_counts(values: Floats) -> Bools:
    return np.asarray((values < 0) | (np.floor(values) < values))


def log_factorial(values: Floats) -> Floats:
    from scipy.special import gammaln

    return gammaln(values + 1)


def mean_over_settings(means: Floats, shape: Shape, seen: Observations, chances: Floats) -> Floats:
    base, offsets = seen.settings(shape)
    return np.asarray((means[base[:, None] + offsets] * chances).sum(axis=1))


class CountLikelihood(Likelihood):
    """A row's log-likelihood is its constant plus its two features times natural parameters.
    The statistics are the features' totals."""

    def __init__(
        self,
        shape: Shape,
        seen: Observations,
        features: Floats,
        constants: Floats,
        natural: Callable[[Floats], Floats],
    ) -> None:
        from bnlatent.families import counting_kernels

        self._kernels, self._natural = counting_kernels, natural
        self._base, self._offsets = seen.settings(shape)
        self._features, self._constants = features, constants

    def write_logs(self, table: Floats, rows: slice, out: Floats) -> None:
        with np.errstate(divide="ignore"):
            natural = self._natural(table)
        own = self._features[rows], self._constants[rows], self._base[rows]
        self._kernels.write_logs(*own, self._offsets, natural, out)

    def gather(self, table: Floats, rows: slice, flows: Floats) -> Floats:
        totals = np.zeros((len(table), 2))
        self._kernels.gather(self._features[rows], self._base[rows], self._offsets, flows, totals)
        return totals
