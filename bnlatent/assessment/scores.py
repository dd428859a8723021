"""Fits networks to the same data and scores them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.coding import Coded, code
from bnlatent.data.rows import Rows
from bnlatent.inference.sampling import generator
from bnlatent.inference.scoring import row_log_likelihoods
from bnlatent.learning.fitting import fit_coded, fit_rows
from bnlatent.learning.monitor import Monitor, monitoring
from bnlatent.learning.run import Options
from bnlatent.network.network import Network
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, about, listing, require_whole

FOLD_PRIOR = 0.1
"""Added to each cell's count in a fold's fit, or a value that the fold lacks would score -inf."""


def scored(
    networks: Mapping[str, Network],
    data: pd.DataFrame,
    folds: int,
    seed: int,
    starts: int | None,
    **reading: Any,
) -> list[dict[str, Any]]:
    options = Options(seed, starts)
    _require_same_columns({name: _modelled(network) for name, network in networks.items()})
    coded = {}
    for name, network in networks.items():
        with about(name):
            coded[name] = code(network, data, **reading)
    scores = []
    with monitoring(shown=True, interruptible=False) as monitor:
        for each in coded.values():
            fit = fit_coded(each, options, monitor)
            score = {
                key: getattr(fit, key) for key in ("parameters", "log_likelihood", "aic", "bic")
            }
            if folds:
                score["cv_log_likelihood"] = cross_validated(
                    each, fit.rows, folds, options, monitor
                )
            scores.append(score | {"converged": fit.converged})
    return scores


def _modelled(network: Network) -> set[str]:
    """A density and a probability of the same column do not compare, so each is named for it."""
    nodes = (node for node in network.declared() if not node.hidden and not node.input)
    return {
        column + " as a measurement" * (node.is_numeric and not node.family.is_whole)
        for node in nodes
        for column in node.columns
    }


def _require_same_columns(columns: Mapping[str, set[str]]) -> None:
    (first, ours), *others = columns.items()
    for name, theirs in others:
        if ours != theirs:
            raise BnlatentError(
                f"{first!r} and {name!r} do not model the same observed columns, so their "
                f"likelihoods cannot be compared. Only one models {listing(sorted(ours ^ theirs))}."
            )


def cross_validated(
    coded: Coded, rows: Rows, folds: int, options: Options, monitor: Monitor
) -> float:
    """The total log-likelihood of all rows, each under a fit that did not see it.

    Sequences are held out whole, so a single one gives NaN.
    """
    require_whole("folds", folds, 2)
    unit = min(1.0, float(rows.weights.mean()))
    options, total = replace(options, prior=options.prior or FOLD_PRIOR * unit), 0.0
    begins = np.ones(len(rows), bool) if rows.first is None else rows.first
    if rows.weights[begins].sum() < 2 * unit:
        return math.nan
    for of_cases in _fold_weights(rows.weights[begins], folds, generator(options.seed)):
        held_out = of_cases[begins.cumsum() - 1]
        kept = rows.weights - held_out
        if not kept.any():
            return math.nan
        training = replace(rows, weights=kept).take(kept > 0)
        network = fit_rows(coded.network, training, options, monitor).network
        total += float(
            held_out[held_out > 0] @ row_log_likelihoods(network, rows.take(held_out > 0))
        )
    return total


def _fold_weights(weights: Floats, folds: int, rng: np.random.Generator) -> list[Floats]:
    """Whole weights are counts of cases, which go to folds one by one. Others keep a row whole."""
    if weights.max() > 1 and weights.max() < 2**53 and (weights == weights.round()).all():
        return list(rng.multinomial(weights.astype(np.int64), [1 / folds] * folds).T.astype(float))
    fold = rng.permutation(len(weights)) % folds
    return [weights * (fold == number) for number in range(min(folds, len(weights)))]
