"""Which of a fit's rows were sampled together."""

from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.columns import Columns
from bnlatent.data.frames import cell_error
from bnlatent.data.ids import ids_of
from bnlatent.data.weights import given_by_row
from bnlatent.learning.result import Fit
from bnlatent.support.arrays import Ints
from bnlatent.support.errors import BnlatentError


def units_of(fit: Fit, robust: bool | None, cluster: Any) -> Ints | None:
    """For each row, the number of its sampled unit; None where weights count independent cases."""
    rows = fit.rows
    if cluster is not None:
        units = _clusters(fit, cluster)
    elif robust or (robust is None and fit.options.sampling_weights):
        units = rows.cases
    else:
        return None
    if units.max() < 1:
        raise BnlatentError("Robust errors need at least two sequences or clusters.")
    return units


def _clusters(fit: Fit, cluster: Any) -> Ints:
    assert fit.source is not None
    frame, positions = fit.source
    if isinstance(cluster, str):
        column = Columns(frame, ()).required(cluster, " to take clusters from")
    else:
        column = given_by_row(cluster, frame.index, "cluster", "ids")
    column = column.iloc[positions]
    units = ids_of(column)[0]
    if units.min() < 0:
        raise cell_error(column, int(units.argmin()), "stands where a cluster must be. Fill it in.")
    if fit.rows.first is not None:
        for at in np.flatnonzero((units != np.roll(units, 1)) & ~fit.rows.first)[:1]:
            raise cell_error(column, int(at), "is another cluster than that of its sequence.")
    return pd.factorize(units)[0]
