"""Which of a fit's rows were sampled together."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.columns import Columns
from bnlatent.data.frames import cell_error
from bnlatent.data.ids import ids_of
from bnlatent.data.weights import given_by_row
from bnlatent.learning.result import FitResult
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.errors import BnlatentError, require_flag

_AS_ARRAY = "A pickled fit keeps only the columns that it used; give any other as an array."


class Units(NamedTuple):
    of_rows: Ints
    """For each row, the number of its unit."""
    copies: Floats
    """For each unit, how many independent ones it stands for."""


def units_of(fit: FitResult, robust: bool | None, cluster: Any) -> Units | None:
    """None where errors come from the model alone."""
    require_flag("robust", False if robust is None else robust)
    rows, is_survey = fit.rows, fit.sampling_weights
    if cluster is not None:
        numbers = _clusters(fit, cluster)
        units = Units(numbers, np.ones(numbers.max() + 1))
    elif robust or (robust is None and is_survey):
        units = Units(
            rows.cases, np.ones(len(rows.case_weights)) if is_survey else rows.case_weights
        )
    else:
        return None
    if units.copies.sum() < 2:
        raise BnlatentError("Robust errors need at least two sequences or clusters.")
    return units


def _clusters(fit: FitResult, cluster: Any) -> Ints:
    assert fit.source is not None
    frame, positions, _ = fit.source
    if isinstance(cluster, str):
        column = Columns(frame, ()).required(cluster, " to take clusters from", _AS_ARRAY)
    else:
        column = given_by_row(cluster, frame.index, "cluster", "ids")
    column = column.iloc[positions]
    units = ids_of(column)[0]
    if units.min() < 0:
        raise cell_error(column, int(units.argmin()), "stands where a cluster must be. Fill it in.")
    if fit.rows.first is not None:
        is_change = (units != np.roll(units, 1)) & ~fit.rows.first
        if is_change.any():
            raise cell_error(
                column, int(is_change.argmax()), "is another cluster than that of its sequence."
            )
    return pd.factorize(units)[0]
