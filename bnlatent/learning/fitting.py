"""`fit`: from a frame, in memory or in partitions, to a fitted network."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from bnlatent.data.coding import Coded, Names, Weights, code
from bnlatent.data.columns import is_partitioned
from bnlatent.data.rows import Rows
from bnlatent.data.sequences import SequenceKey
from bnlatent.formats.files import save
from bnlatent.inference.scoring import impossible_row_error
from bnlatent.learning import doubts
from bnlatent.learning.checkpoint import Checkpoint
from bnlatent.learning.monitor import Monitor, monitoring
from bnlatent.learning.piecewise import ImpossibleDataError, fit_rows
from bnlatent.learning.result import Fit, Source
from bnlatent.learning.run import MAX_ITER, TOL, Options
from bnlatent.network.network import Network
from bnlatent.support.arrays import Bools
from bnlatent.support.errors import BnlatentError, listing, warn
from bnlatent.support.files import PathLike

if TYPE_CHECKING:
    from bnlatent.data.partitions import Partitions


def fit(
    network: Network,
    data: pd.DataFrame | Any,
    weights: Weights = None,
    hidden: Names = (),
    observed: Names = (),
    sequence: SequenceKey = None,
    prior: float = 0.0,
    *,
    time: str | None = None,
    sampling_weights: bool = False,
    seed: int | None = 0,
    starts: int | None = None,
    accelerate: bool = True,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    method: str = "exact",
    checkpoint: PathLike | None = None,
    progress: bool = True,
) -> Fit:
    """Learn a network's tables by EM. Ctrl-C returns the best fit so far.

    data: a pandas or a Dask DataFrame.
    weights: a column's name or an array. Weight w counts as w copies of the row.
    sampling_weights: each row is one case, weighted by a survey's design. The weights are scaled
        to average 1, and standard errors are robust.
    hidden, observed: nodes to treat as hidden, or as observed, whatever the network says.
    sequence, time: the columns of sequence ids (True: all one sequence) and of their order.
    prior: a pseudo-count for every cell of every table that declares no prior of its own.
    starts: None is the full search. A number is that many runs, the first from the network's own
        tables where it has any.
    max_iter: the most iterations of any one run.
    tol: a run has converged when it expects to gain less log-likelihood than this for each row.
    method: "exact", or for posteriors too large for that, "variational" or "gibbs".
    checkpoint: a file that holds the best network so far, and that a rerun continues from.
    """
    options = Options(seed, starts, accelerate, max_iter, tol, prior, sampling_weights, method)
    require_weights(weights, sampling_weights)
    source: Coded | Partitions
    if not is_partitioned(data):
        source = code(network, data, weights, hidden, observed, sequence=sequence, time=time)
    elif method != "exact":
        raise BnlatentError(f"The {method} method needs rows in memory. Fit a sample of them.")
    else:
        from bnlatent.data import partitions

        source = partitions.Partitions(network, data, weights, hidden, observed, sequence, time)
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


def require_weights(weights: Weights, sampling_weights: bool) -> None:
    if sampling_weights and weights is None:
        raise BnlatentError("Sampling weights need a column. Name it in weights= (--weights).")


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
    return [*_with_empty_hidden(coded)[1], *doubts.unused_counts(coded)]


def warn_of_doubts(coded: Coded, result: Fit) -> None:
    """For callers that show no summary of their fits."""
    for doubt in filter(None, [*_data_notes(coded), result.weights_doubt]):
        warn(doubt)


def fit_coded(coded: Coded, options: Options, monitor: Monitor) -> Fit:
    network, notes = _with_empty_hidden(coded)[0], _data_notes(coded)
    usable = usable_places(network, coded.rows)
    rows = coded.rows.take(usable)
    if options.sampling_weights:
        rows = replace(rows, weights=rows.weights / rows.case_weights.mean())
    try:
        result = fit_rows(network, rows, options, monitor)
    except ImpossibleDataError as failure:
        counted = coded.rows.weights > 0
        rows, index = coded.rows.take(counted), coded.labels[counted]
        if options.method != "exact":
            from bnlatent.inference.approximate.marginals import impossible_error

            raise impossible_error(failure.network, rows, index) from None
        raise impossible_row_error(failure.network, rows, index, "the starting tables") from None
    positions = coded.steps.sources[usable] if coded.steps else usable
    source = Source(coded.columns.frame.copy(deep=False), positions)
    if options.method == "exact":
        notes += doubts.moved_zeros(coded, result.network)
    return replace(result, findings=notes + result.findings, source=source)


def _fit_partitions(whole: "Partitions", options: Options, monitor: Monitor) -> Fit:
    network, notes = _with_empty_hidden(whole)
    usable_places(network, whole.sample)
    if options.sampling_weights:
        whole.scale_weights()
    try:
        result = fit_rows(network, whole.sample, options, monitor, whole)
    except ImpossibleDataError:
        raise BnlatentError(
            "Zeros in the network's tables make some rows impossible. bl.log_likelihood gives "
            "them -inf. Correct the rows, or remove the zeros."
        ) from None
    return replace(result, findings=notes + result.findings, whole_weight=whole.observing_weight)


def usable_places(network: Network, rows: Rows) -> Bools | slice:
    usable = rows.usable(network.modelled)
    if not len(rows.weights[usable]):
        raise BnlatentError(
            "the data has no usable rows. A row needs a weight above 0 and a value for at least "
            "one node that is not hidden."
        )
    return usable
