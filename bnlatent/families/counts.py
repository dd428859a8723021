"""What the families of counts share."""

from collections.abc import Callable

import numpy as np

from bnlatent.families.base import Shape
from bnlatent.families.likelihood import Likelihood, Observations
from bnlatent.support.arrays import Bools, Floats


def not_counts(values: Floats) -> Bools:
    return np.asarray((values < 0) | (np.floor(values) < values))


def log_factorial(values: Floats) -> Floats:
    from scipy.special import gammaln

    return gammaln(values + 1)


def mean_over_settings(means: Floats, shape: Shape, seen: Observations, chances: Floats) -> Floats:
    base, offsets = seen.settings(shape)
    return np.asarray((means[base[:, None] + offsets] * chances).sum(axis=1))


class CountLikelihood(Likelihood):
    """Scores a row as its constant plus its two features times a table row's natural parameters.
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
        self._kernels.score(*own, self._offsets, natural, out)

    def gather(self, table: Floats, rows: slice, flows: Floats) -> Floats:
        totals = np.zeros((len(table), 2))
        self._kernels.gather(self._features[rows], self._base[rows], self._offsets, flows, totals)
        return totals
