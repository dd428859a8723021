"""Which of a fit's rows were sampled together."""

from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.columns import Columns, cell_error
from bnlatent.data.states import distinct_values, is_missing
from bnlatent.learning.result import Fit
from bnlatent.support.arrays import Ints
from bnlatent.support.errors import BnlatentError, warn


def units_of(fit: Fit, robust: bool | None, cluster: Any) -> Ints | None:
    """For each row, the number of its sampled unit; None where weights count independent cases."""
    rows = fit.rows
    if cluster is not None:
        units = _clusters(fit, cluster)
    elif robust or (robust is None and fit.options.sampling_weights):
        units = rows.cases
    else:
        if robust is None and not rows.has_counts:
            warn(
                "The weights are taken as counts of cases, but they are not whole. For a survey's "
                "weights, fit with sampling_weights=True (--sampling-weights)."
            )
        return None
    if units.max() < 1:
        raise BnlatentError("Robust errors need at least two sequences or clusters.")
    return units


def _clusters(fit: Fit, cluster: Any) -> Ints:
    assert fit.source is not None
    frame, positions = fit.source
    if isinstance(cluster, str):
        column = Columns(frame, [cluster]).required(cluster, " to take clusters from")
    elif np.shape(cluster) != (len(frame),):
        raise BnlatentError(f"cluster must name a column or hold {len(frame):,} ids, one a row.")
    elif isinstance(cluster, pd.Series) and not cluster.index.equals(frame.index):
        raise BnlatentError("cluster has another index than the data. Pass its .to_numpy().")
    else:
        column = pd.Series(np.asarray(cluster), frame.index, name="cluster")
    column = column.iloc[positions]
    places, texts, _ = distinct_values(column)
    ids = pd.factorize(pd.Index([None if is_missing(t) else t.strip() for t in texts]))[0]
    units = np.append(ids, -1)[places]
    if units.min() < 0:
        raise cell_error(column, int(units.argmin()), "stands where a cluster must be. Fill it in.")
    if fit.rows.first is not None:
        for at in np.flatnonzero((units != np.roll(units, 1)) & ~fit.rows.first)[:1]:
            raise cell_error(column, int(at), "is another cluster than that of its sequence.")
    return pd.factorize(units)[0]
