"""Keeps a Gaussian's likelihood finite, and tells a real state from one that has collapsed.

A state that shrinks onto a few points, or onto a value that rounding has heaped up, gains
likelihood without limit. But no recorded value has a probability above 1, so its density is at
most one over the resolution. That gives each variance a floor.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnlatent.families.resolution import quantile
from bnlatent.support.arrays import Bools, Floats

if TYPE_CHECKING:
    from bnlatent.families.gaussian import Gaussian

_LEAST_SHARE = 1e-8  # of a state's own variance in any direction, for Cholesky's sake
_UNMIXED = 1e-6  # of the floor. Where the parents are observed, only equal values can collapse
_AT_FLOOR = 1.001  # as a multiple of it; acceleration stops a little above
_CASES_PER_PARAMETER = 5  # a variance from fewer cases may be small by chance
_NARROW = 0.01  # of the other states' variance: chance explains that only among many subsets
_DOUBT_PER_CASE = 1.0
"""In log units. Heaps in rounded scores gain less than this for each case, and a true point mass,
such as an instrument's zero, gains more."""


class Collapse(NamedTuple):
    rows: Bools
    discount: float
    """The part of the log-likelihood that the search gives them no credit for."""


class Floor:
    """`spreads` are rows of variances and then covariances, as in a Gaussian's table."""

    def __init__(
        self, family: "Gaussian", resolutions: Floats, deviations: Floats, is_mixture: bool
    ) -> None:
        self._family, self._deviations, self._is_mixture = family, deviations, is_mixture
        self._variances = resolutions**2 / (2 * np.pi) * (1 if is_mixture else _UNMIXED)

    def _deviations_for(self, spreads: Floats) -> Floats:
        own = spreads[:, : self._family.width] * (_LEAST_SHARE if self._family.is_full else 0)
        return np.asarray(np.sqrt(np.maximum(self._variances, own)))

    def _heights(self, spreads: Floats) -> Floats:
        """Each row's narrowest variance, in floors."""
        return self._family.least_variances(spreads, self._deviations_for(spreads))

    def lower_to(self, spreads: Floats) -> None:
        """So that a start which is narrower still does not make the first step a fall."""
        self._variances = self._variances * min(float(self._heights(spreads).min()), 1.0)

    def give_way_to(self, bounds: Floats) -> None:
        """A user's lower bounds, by row and column, take the floor's place."""
        least = np.where(bounds > 0, bounds, np.inf).min(axis=0)
        self._variances = np.minimum(self._variances, least / 2)

    def raised(self, spreads: Floats, before: Floats | None = None) -> Floats:
        """The most likely spreads at or above the floor, given the most likely of all.

        A full covariance's floor moves with its size, so a row stays as `before` if that is better.
        """
        family = self._family
        if not family.is_full:
            return np.asarray(np.maximum(spreads, self._variances))
        low = np.flatnonzero(self._heights(spreads) < 1)
        if len(low):
            deviations = self._deviations_for(spreads[low])
            units = deviations[:, :, None] * deviations[:, None, :]
            sizes, axes = np.linalg.eigh(family.matrices(spreads[low]) / units)
            lifted = axes * np.maximum(sizes, 1)[:, None, :] @ axes.swapaxes(1, 2)
            if before is not None:
                wanted, old = (family.matrices(each[low]) / units for each in (spreads, before))
                is_worse = _misfit(lifted, wanted) > _misfit(old, wanted)
                lifted[is_worse] = old[is_worse]
            spreads = spreads.copy()
            spreads[low] = family.spreads(lifted * units)
        return spreads

    def collapse(self, spreads: Floats, cases: Floats, suspects: Bools, case: float) -> Collapse:
        """Rows at the floor, or with very few cases and far narrower than the others.

        suspects: the rows whose spread is estimated from some data.
        case: the weight of one case.
        """
        family = self._family
        enough = _CASES_PER_PARAMETER * case * (family.width + 1 if family.is_full else 2)
        is_floored = suspects & (self._heights(spreads) < _AT_FLOOR)
        is_small = suspects & (cases < enough) & (self._is_mixture and not family.shared_covariance)
        if not is_floored.any() and not is_small.any():
            return Collapse(is_floored, 0.0)
        spreads = self.raised(spreads)
        least = family.least_variances(spreads, self._deviations)
        sound = np.flatnonzero(~is_floored & (cases > 0))
        sound = sound[np.argsort(least[sound])]
        typical = quantile(least[sound], cases[sound], 0.5) if len(sound) else 1.0
        rows = is_floored | (is_small & (least < _NARROW * typical))
        # A few cases can be picked to lie close together, so their narrowness earns nothing.
        directions = family.principal_variances(spreads[rows], self._deviations)
        narrowness = np.log(np.maximum(typical / np.maximum(directions, 1e-300), 1)).sum(axis=1) / 2
        unearned = np.minimum(cases[rows], enough) * narrowness + _DOUBT_PER_CASE * cases[rows]
        return Collapse(rows, float(unearned.sum()))


def _misfit(covariances: Floats, scatters: Floats) -> Floats:
    """Minus twice the mean log-likelihood, up to a constant."""
    traces = np.linalg.solve(covariances, scatters).trace(axis1=1, axis2=2)
    return np.asarray(np.linalg.slogdet(covariances)[1] + traces)
