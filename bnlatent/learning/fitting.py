"""`fit`: from a frame, in memory or in partitions, to a fitted network."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from bnlatent.data.coding import Coded, code
from bnlatent.data.description import Names, SequenceKey, Weights, described, takes_data
from bnlatent.data.footers import refuse_last_row
from bnlatent.data.frames import is_partitioned
from bnlatent.data.rows import Rows
from bnlatent.formats.files import save
from bnlatent.learning import diagnostics
from bnlatent.learning.by_component import ImpossibleDataError, fit_rows
from bnlatent.learning.checkpoint import Checkpoint
from bnlatent.learning.monitor import Monitor, monitoring
from bnlatent.learning.result import Fit, Size, Source
from bnlatent.learning.run import MAX_ITER, TOL, FitOptions
from bnlatent.network.network import Network
from bnlatent.queries.scoring import impossible_row_error
from bnlatent.support.arrays import Bools
from bnlatent.support.errors import BnlatentError, listing, require_flag, warn
from bnlatent.support.files import PathLike

if TYPE_CHECKING:
    from bnlatent.data.partitions import Partitions


@takes_data
def fit(
    network: Network,
    data: pd.DataFrame | Any,
    weights: Weights = None,
    hidden: Names = (),
    observed: Names = (),
    sequence: SequenceKey = None,
    prior: float = 0.0,
    *,
    seed: int | None = 0,
    starts: int | None = None,
    accelerate: bool = True,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    method: str = "exact",
    checkpoint: PathLike | None = None,
    progress: bool = True,
    **description: Any,
) -> Fit:
    """Learn a network's tables by EM. Ctrl-C returns the best fit so far.

    Parameters
    ----------
    network : Network
        Any tables that it has are the first start.
    data : DataFrame
        From pandas, Polars or Dask; or an Arrow table.
    **description
    prior : float
        A pseudo-count for every cell of every table that declares no prior of its own.
    seed : int or None
        The same seed gives the same fit, whatever the number of threads.
    starts : int, optional
        That many runs in place of the full search, the first from the network's own tables.
    accelerate : bool
        False takes textbook EM steps.
    max_iter : int
        The most iterations of any one run.
    tol : float
        A run has converged when it expects to gain less log-likelihood than this for each row.
    method : {"exact", "variational", "gibbs"}
        The last two are for posteriors that are too large for exact inference.
    checkpoint : str or path, optional
        A file that holds the best network so far, and that a rerun continues from.
    progress : bool
        Whether a long fit shows its progress on standard error.

    Returns
    -------
    Fit

    Examples
    --------
    >>> data = bl.sample(bl.example("heart-truth"), 1000, missing=0.1)
    >>> fit = bl.fit(bl.example("heart-hidden"), data)
    >>> fit.parameters, fit.converged
    (17, True)
    """
    given = described(
        weights=weights, hidden=hidden, observed=observed, sequence=sequence, **description
    )
    require_flag("progress", progress)
    require_flag("accelerate", accelerate)
    is_survey = bool(given.sampling_weights)
    options = FitOptions(seed, starts, accelerate, max_iter, tol, prior, is_survey, method)
    source: Coded | Partitions
    if not is_partitioned(data):
        source = code(network, data, given)
        refuse_last_row(network, source.columns)
    elif method != "exact":
        raise BnlatentError(f"The {method} method needs rows in memory. Fit a sample of them.")
    else:
        from bnlatent.data import partitions

        source = partitions.Partitions(network, data, given)
    with monitoring(progress, interruptible=True) as monitor:
        if checkpoint is not None:
            saved = _ready_for_new_ids(network, _with_empty_hidden(source)[0], prior)
            monitor.checkpoint = Checkpoint(checkpoint, saved)
        if isinstance(source, Coded):
            result = fit_coded(source, options, monitor)
        else:
            result = _fit_partitions(source, options, monitor)
    result = replace(result, network=_ready_for_new_ids(network, result.network, prior))
    if checkpoint is not None:
        save(result.network, checkpoint)
    return result


def _ready_for_new_ids(declared: Network, fitted: Network, prior: float) -> Network:
    """A table over an input whose states came from data keeps the prior, for ids yet to come."""
    found = {
        node.name
        for node in declared.declared()
        if node.input and not node.states and not node.numeric
    }
    blocks = [block for block in fitted.blocks() if not {"prior", "confidence"} & set(block.stated)]
    return fitted.changed(
        {
            block.owner: {"knowledge": {**fitted[block.owner].knowledge, "prior": float(prior)}}
            for block in blocks
            if prior
            and block.key == "table"
            and block.family.holds_probabilities
            and found & set(fitted[block.owner].parents)
        }
    )


def _with_empty_hidden(source: "Coded | Partitions") -> tuple[Network, list[str]]:
    """The network with the nodes hidden whose columns are empty, and a note that says so."""
    empty = [name for name in source.empty_columns if not source.network[name].hidden]
    note = f"Column {listing(map(repr, empty))} is empty, so the node is treated as hidden."
    return source.network.changed({name: {"hidden": True} for name in empty}), [note] * bool(empty)


def _data_notes(coded: Coded) -> list[str]:
    return [*_with_empty_hidden(coded)[1], *diagnostics.unused_counts(coded)]


def warn_of_diagnostics(coded: Coded) -> None:
    """For callers that show no summary of their fits."""
    for doubt in _data_notes(coded):
        warn(doubt)


def fit_coded(coded: Coded, options: FitOptions, monitor: Monitor) -> Fit:
    network, notes = _with_empty_hidden(coded)[0], _data_notes(coded)
    usable = usable_places(network, coded.rows)
    rows = coded.rows.take(usable)
    try:
        result = fit_rows(network, rows, options, monitor)
    except ImpossibleDataError as failure:
        counted = coded.rows.weights > 0
        rows, index = coded.rows.take(counted), coded.labels[counted]
        if options.method != "exact":
            from bnlatent.engine.approximate.marginals import impossible_error

            raise impossible_error(failure.network, rows, index) from None
        raise impossible_row_error(failure.network, rows, index, "the starting tables") from None
    positions = coded.steps.sources[usable] if coded.steps else usable
    used = coded.columns.positions([*coded.rows.codes, *coded.columns.description.columns])
    source = Source(coded.columns.frame.copy(deep=False), positions, used)
    if options.method == "exact":
        notes += diagnostics.moved_zeros(coded, result.network)
    return replace(result, findings=notes + result.findings, source=source)


def _fit_partitions(whole: "Partitions", options: FitOptions, monitor: Monitor) -> Fit:
    network, notes = _with_empty_hidden(whole)
    usable_places(network, whole.sample)
    try:
        result = fit_rows(network, whole.sample, options, monitor, whole)
    except ImpossibleDataError:
        raise BnlatentError(
            "Zeros in the network's tables make some rows impossible. bl.log_likelihood gives "
            "them -inf. Correct the rows, or remove the zeros."
        ) from None
    size = Size(whole.observing_weight, whole.cases, whole.rows)
    return replace(result, findings=notes + result.findings, whole=size)


def usable_places(network: Network, rows: Rows) -> Bools | slice:
    usable = rows.usable(network.modelled)
    if not len(rows.weights[usable]):
        raise BnlatentError(
            "the data has no usable rows. A row needs a weight above 0 and a value for at least "
            "one node that is not hidden."
        )
    return usable
