"""How many states a hidden node needs."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.assessment.held_out import held_out_value, values_of
from bnlatent.assessment.identification import identify_fit
from bnlatent.assessment.simulation import Simulator
from bnlatent.data.coding import code
from bnlatent.data.description import Weights, described, takes_data
from bnlatent.data.footers import refuse_last_row
from bnlatent.engine.choosing import Plans
from bnlatent.engine.methods import Method
from bnlatent.learning.by_component import fit_rows
from bnlatent.learning.fitting import fit_source, usable_places, warn_of_diagnostics
from bnlatent.learning.monitor import Monitor, monitoring
from bnlatent.learning.options import FIT_OPTIONS, FitOptions, takes_options
from bnlatent.learning.result import FitResult
from bnlatent.learning.search.policy import QUICK
from bnlatent.network.network import AnyNetwork, BayesNet, require_network
from bnlatent.network.resizing import with_state_count
from bnlatent.queries.posteriors import posteriors
from bnlatent.support.errors import BnlatentError, require_whole
from bnlatent.support.findings import Kind
from bnlatent.support.random import generator

_MOST_SIMULATED_ROWS = 10_000  # the ratio's distribution has settled by then
_ENOUGH_EXCEEDING = 10  # draws, which give a large p-value to within a third
_ROUGH_TOL = 1e-6  # a hundredth of a log unit over so many rows
_TIE = 1e-3  # log units by which two equal gains may differ


@takes_options
@takes_data
def select(
    network: AnyNetwork,
    data: pd.DataFrame,
    node: str,
    states: Iterable[int] = range(1, 7),
    weights: Weights = None,
    *,
    folds: int = 5,
    bootstrap: int = 0,
    **keywords: Any,
) -> pd.DataFrame:
    """Fit each number of states of a hidden node, and give a row of criteria for each.

    Parameters
    ----------
    network : Network
        Its tables around the node are not used, unless the number of states is its own.
    data : DataFrame
        From pandas or Polars; or an Arrow table.
    node : str
        A hidden node.
    states : list of int
        The numbers to try.
    folds : int
        Of the cross-validation; 0 leaves it out.
    bootstrap : int
        The most draws of the likelihood-ratio test of each row against the one above.
    prior, seed, starts, accelerate, max_iter, tol, method, progress
        As in `fit`, for every fit that is made.
    **description

    Returns
    -------
    DataFrame
        A row for each number of states.

    Examples
    --------
    >>> data = bl.sample(bl.example("heart-truth"), 3000)
    >>> table = bl.select(bl.example("heart-hidden"), data, "condition", [1, 2], folds=0)
    >>> int(table["bic"].idxmin())
    2
    """
    network = require_network(network)
    if isinstance(states, str) or not isinstance(states, Iterable) or not (counts := list(states)):
        raise BnlatentError("states must list the numbers to try, such as range(1, 7).")
    for each in counts:
        require_whole("states", each, 1)
    require_whole("bootstrap", bootstrap, 0)
    options, description = FitOptions().taking(keywords)
    if bootstrap and not options.is_exact:
        raise BnlatentError(
            "The likelihood-ratio test needs the exact method. Leave bootstrap out."
        )
    given = described(FIT_OPTIONS, weights=weights, **description)
    coded = code(network, data, given)
    refuse_last_row(network, coded.columns)
    networks = {int(k): with_state_count(coded.network, node, k) for k in sorted(set(counts))}
    table, smaller = [], None
    plans = Plans(coded.rows.take(usable_places(coded.network, coded.rows)))
    with monitoring(options.progress, interruptible=False) as monitor:
        for sized in networks.values():
            fit = fit_source(replace(coded, network=sized), options, monitor, plans)
            row = _criteria(fit, node) | held_out_value(sized, fit, folds, monitor)
            if bootstrap:
                row["lr_p_value"] = _ratio_test(smaller, fit, sized, bootstrap, monitor)
            table.append(row | {"converged": fit.converged, "notes": _notes(fit, row)})
            smaller = fit
    warn_of_diagnostics(coded)
    return pd.DataFrame(table, pd.Index(list(networks), name="states"))


def _criteria(fit: FitResult, node: str) -> dict[str, Any]:
    rows = fit.rows
    chances = posteriors(fit.network, rows, {node: None}, None, method=Method(fit.options.method))[
        node
    ]
    shares = rows.weights / rows.weights.sum()
    doubt = -shares @ (chances * np.log(np.maximum(chances, 1e-300))).sum(axis=1)
    return {
        **values_of(fit),
        **{key: getattr(fit, key) for key in ("parameters", "aic", "bic")},
        "adjusted_bic": fit.criterion(math.log((fit.n + 2) / 24)),
        "entropy": 1 - doubt / math.log(chances.shape[1]) if chances.shape[1] > 1 else math.nan,
        "smallest_class": float((shares @ chances).min()),
    }


def _notes(fit: FitResult, row: dict[str, Any]) -> str:
    found, kinds = identify_fit(fit, cheaply=True), {finding.kind for finding in fit.findings}
    notes = {
        "an empty state": Kind.EMPTY_STATE in kinds,
        "duplicate states": Kind.EQUAL_STATES in kinds,
        "a collapsed variance": fit.collapsed,
        "not identified": found and not found.identified,
        "best value reached once": fit.is_lone_best,
        "too few cases to cross-validate": math.isnan(row.get("cv_log_likelihood", 0))
        and not fit.collapsed,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def _ratio_test(
    smaller: FitResult | None, larger: FitResult, declared: BayesNet, draws: int, monitor: Monitor
) -> float:
    """How often data from the smaller fit gains as much from the further states.

    It stops early once the answer is plainly no (Besag and Clifford, 1991).
    """
    if smaller is None or smaller.collapsed or larger.collapsed:
        return math.nan
    rng = generator(larger.options.seed, larger.parameters)
    simulator = Simulator(smaller, _MOST_SIMULATED_ROWS, rng)
    gain, exceeding = larger.log_likelihood - smaller.log_likelihood, 0
    for drawn, (rows, _, under) in enumerate(simulator.refits(draws, monitor), 1):
        options = replace(larger.options, seed=int(rng.integers(2**32)), tol=_ROUGH_TOL)
        over = fit_rows(declared, rows, options, monitor, QUICK).log_likelihood
        exceeding += max(over - under, 0) >= gain - _TIE
        if exceeding == _ENOUGH_EXCEEDING:
            return exceeding / drawn
    return (exceeding + 1) / (draws + 1)
