"""`fit`: code the data, cut the network into pieces, search each, and put them together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.coding import Coded, Names, Weights, code
from bnlatent.data.rows import Rows
from bnlatent.data.sequences import SequenceKey
from bnlatent.families.scored import UNREACHED
from bnlatent.inference.pieces import Piece, pieces
from bnlatent.inference.sampling import generator
from bnlatent.inference.scoring import impossible_row_error
from bnlatent.learning import findings
from bnlatent.learning.explorer import Found
from bnlatent.learning.labels import Rule, labelled
from bnlatent.learning.model import Model, Step
from bnlatent.learning.monitor import Monitor, monitoring
from bnlatent.learning.result import Fit, Source
from bnlatent.learning.run import MAX_ITER, TOL, Options
from bnlatent.learning.search import search
from bnlatent.learning.symmetry import state_groups
from bnlatent.network.network import Network
from bnlatent.support.arrays import Bools
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.machine import in_parallel


class ImpossibleDataError(Exception):
    """No start gave the rows any probability. Holds a network with the tables of one."""

    def __init__(self, network: Network) -> None:
        self.network = network


class _Fitted(NamedTuple):
    model: Model
    found: Found
    step: Step
    labels: dict[str, Rule]
    findings: list[str]


def fit(
    network: Network,
    data: pd.DataFrame,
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
    progress: bool = True,
) -> Fit:
    """Learn a network's tables by EM. Ctrl-C returns the best fit so far.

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
    """
    options = Options(seed, starts, accelerate, max_iter, tol, prior, sampling_weights)
    coded = code(network, data, weights, hidden, observed, sequence=sequence, time=time)
    with monitoring(progress, interruptible=True) as monitor:
        result = fit_coded(coded, options, monitor)
    return replace(result, network=_ready_for_new_ids(network, result.network, prior))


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


def fit_coded(coded: Coded, options: Options, monitor: Monitor) -> Fit:
    empty = [name for name in coded.empty_columns if not coded.network[name].hidden]
    network = coded.network.changed({name: {"hidden": True} for name in empty})
    usable = usable_places(network, coded.rows)
    rows = coded.rows.take(usable)
    if options.sampling_weights:
        rows = replace(rows, weights=rows.weights / rows.case_weights.mean())
    try:
        result = fit_rows(network, rows, options, monitor)
    except ImpossibleDataError as failure:
        counted = coded.rows.weights > 0
        rows, index = coded.rows.take(counted), coded.labels[counted]
        raise impossible_row_error(failure.network, rows, index, "the starting tables") from None
    note = f"Column {listing(map(repr, empty))} is empty, so the node is treated as hidden."
    positions = coded.steps.sources[usable] if coded.steps else usable
    source = Source(coded.columns.frame.copy(deep=False), positions)
    return replace(result, findings=[note] * bool(empty) + result.findings, source=source)


def usable_places(network: Network, rows: Rows) -> Bools | slice:
    """The rows, or the whole sequences, that have weight and observe something."""
    usable = rows.any_seen(name for name in network if not network[name].input)
    usable &= rows.weights > 0
    if rows.first is not None and usable.any():
        usable = (np.bincount(rows.cases, usable) > 0)[rows.cases]
    if not usable.any():
        raise BnlatentError(
            "the data has no usable rows. A row needs a weight above 0 and a value for at least "
            "one node that is not hidden."
        )
    return slice(None) if usable.all() else usable


def fit_rows(network: Network, rows: Rows, options: Options, monitor: Monitor) -> Fit:
    def fit_piece(numbered: tuple[int, Piece]) -> _Fitted:
        return _fit_piece(network, rows, *numbered, options, monitor)

    steps_before = monitor.steps
    parts = in_parallel(fit_piece, list(enumerate(pieces(network, rows))))
    tables = {k: v for part in parts for k, v in part.model.layout.tables(part.step.theta).items()}
    fitted = network.with_tables(tables)
    if any(part.step.log_likelihood == -np.inf for part in parts):
        raise ImpossibleDataError(fitted)
    histories = [part.found.run.history for part in parts]
    history = np.zeros(max(map(len, histories)))
    for values in histories:
        history[: len(values)] += values
        history[len(values) :] += values[-1]
    hardest = min((part.found for part in parts), key=lambda f: (f.hits / f.tries, -f.tries))
    others = history[-1] - hardest.run.history[-1]
    return Fit(
        fitted,
        log_likelihood=sum(part.step.log_likelihood for part in parts),
        objective=sum(part.step.objective for part in parts),
        converged=all(part.found.run.converged for part in parts) and not monitor.is_stopped,
        interrupted=monitor.is_stopped,
        history=history.tolist(),
        histories=[np.add(each, others) for each in hardest.histories],
        e_steps=monitor.steps - steps_before,
        tries=hardest.tries,
        hits=hardest.hits,
        findings=[finding for part in parts for finding in part.findings],
        labels={name: rule for part in parts for name, rule in part.labels.items()},
        options=options,
        rows=rows,
    )


def _fit_piece(
    network: Network, rows: Rows, number: int, piece: Piece, options: Options, monitor: Monitor
) -> _Fitted:
    merged, _ = piece.rows(network, rows)
    model = Model(network, merged, piece.nodes, options.accelerate, options.prior)
    if piece.is_complete and options.starts != 1:
        options = replace(options, starts=None)
    found = search(model, options, generator(options.seed, number), monitor)
    step = found.run.step
    if step.log_likelihood == -np.inf:
        return _Fitted(model, found, step, {}, [])
    groups = state_groups(network, model.layout, piece.hidden)
    theta, labels = labelled(model, step, groups, options.starts == 1)
    renamed = step if np.array_equal(theta, step.theta) else model.step(theta)
    step = _without_guesses(model, renamed)
    notes = [
        *findings.of_start(model, groups, options.starts == 1),
        *findings.of_result(model, step, groups),
    ]
    return _Fitted(model, found, step, labels, notes)


def _without_guesses(model: Model, step: Step) -> Step:
    """Rows that no data reached hold what a random start left there. Make them plain."""
    unreached = step.reach <= UNREACHED
    unreached &= model.space.free
    if not unreached.any():
        return step
    plain = model.space.with_given(model.space.start(None))
    tidied = model.step(model.space.mended(np.where(unreached, plain, step.theta)))
    return tidied if tidied.objective >= step.objective - 1e-9 * abs(step.objective) else step
