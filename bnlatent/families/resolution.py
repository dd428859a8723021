"""How finely a column of measurements was recorded, and how widely its values spread."""

from typing import NamedTuple

import numpy as np

from bnlatent.support.arrays import Floats

_FLOAT_NOISE = 1e-14  # of a value: 0.1 + 0.2 and 0.3 are one reading
_FEWEST_ON_A_SCALE = 4  # fewer distinct values, such as 0 and 100, say little of the instrument
_UNKNOWN_SHARE = 0.01  # of their gap, which is then taken for the resolution
_RARER = 1 / 3  # than the values on both sides, which chance seldom makes a usual one
_LONE = 0.05  # of the rows. If more have a value of their own, some part is finely recorded
_MIDDLE_WIDTH = 2.563  # from the 10th to the 90th percentile, in normal standard deviations
_OUTLYING = 10  # a deviation this many times that of the middle is the work of a few far values


class Extent(NamedTuple):
    centre: float
    deviation: float
    """Of the bulk of the values, and above 0."""
    resolution: float


def extent_of(column: Floats, weights: Floats) -> Extent:
    is_seen = ~np.isnan(column) & (weights > 0)
    if not is_seen.any():
        return Extent(0.0, 1.0, _UNKNOWN_SHARE)
    values, positions = np.unique(column[is_seen], return_inverse=True)
    totals = np.bincount(positions, weights[is_seen])
    gaps = np.diff(values)
    is_gap = gaps > _FLOAT_NOISE * np.abs(values[1:])
    if not is_gap.any():
        size = abs(values[0]) or 1.0
        return Extent(values[0], size, _UNKNOWN_SHARE * size)
    centre = float(np.average(values, weights=totals))
    deviation = float(np.sqrt(np.average((values - centre) ** 2, weights=totals)))
    low, middle, high = (quantile(values, totals, share) for share in (0.1, 0.5, 0.9))
    if 0 < _OUTLYING * (high - low) / _MIDDLE_WIDTH < deviation:
        centre, deviation = middle, (high - low) / _MIDDLE_WIDTH
    repeats = np.bincount(positions, np.maximum(weights[is_seen].round(), 1))
    is_new = np.append(True, is_gap)
    repeats = np.add.reduceat(repeats, np.flatnonzero(is_new))
    return Extent(centre, deviation, _resolution(values[is_new], repeats))


def _resolution(values: Floats, repeats: Floats) -> float:
    """The smallest gap; where values are rounded, the smallest between two of the usual ones."""
    smallest = float(np.diff(values).min())
    if len(values) < _FEWEST_ON_A_SCALE:
        return _UNKNOWN_SHARE * smallest
    # A mean of fewer items than the others lies between the usual values, and is much rarer.
    padded = np.pad(repeats, 2)
    below, above = np.maximum(padded[:-4], padded[1:-3]), np.maximum(padded[3:-1], padded[4:])
    is_usual = (repeats > 1) & (repeats > _RARER * np.minimum(below, above))
    is_rounded = (
        is_usual.sum() >= _FEWEST_ON_A_SCALE and repeats[repeats == 1].sum() < _LONE * repeats.sum()
    )
    return float(np.diff(values[is_usual]).min()) if is_rounded else smallest


def quantile(rising: Floats, weights: Floats, share: float) -> float:
    totals = weights.cumsum()
    return float(rising[np.searchsorted(totals, share * totals[-1])])
