"""What a model's size costs and buys."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from bnlatent.assessment.comparison import by_name
from bnlatent.assessment.held_out import held_out_by_size
from bnlatent.data.description import described, takes_data
from bnlatent.network.counting import cost_of_another, count
from bnlatent.network.network import AnyNetwork
from bnlatent.reporting.plots.canvas import axes, legend, look, plain
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError, listing, require_whole

_MOST_FURTHER_NODES = limits.NODES  # no network can grow beyond this
_CRITERIA = {"aic": "AIC", "bic": "BIC", "adjusted_bic": "adjusted BIC"}


def _lines(ax: Axes, table: pd.DataFrame) -> None:
    lines = [ax.plot(column, **look(at))[0] for at, (_, column) in enumerate(table.items())]
    legend(ax, lines, table.columns)


def growth(
    networks: Sequence[AnyNetwork] | Mapping[str, AnyNetwork],
    node: str,
    more: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Show each network's parameters as it gains more nodes like one that it has.

    Parameters
    ----------
    networks : list or dict of Network
        A line for each.
    node : str
        The node that is copied, with its parents and children.
    more : int
        The most copies.
    ax : Axes, optional
        To draw on. Without it, a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plot.growth([bl.example("heart-direct"), bl.example("heart-hidden")], "chest_pain")
    """
    require_whole("more", more, 0)
    if more > _MOST_FURTHER_NODES:
        raise BnlatentError(f"more must be at most {_MOST_FURTHER_NODES:,}, not {more:,}.")
    added, named = np.arange(more + 1.0), by_name(networks)
    totals = {n: count(net).total + added * cost_of_another(net, node) for n, net in named.items()}
    ax = axes(ax)
    _lines(ax, pd.DataFrame(totals))
    ax.set(xlabel=f"further nodes like {plain(node)}", ylabel="parameters", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


@takes_data
def learning_curve(
    networks: Sequence[AnyNetwork] | Mapping[str, AnyNetwork],
    data: pd.DataFrame,
    sizes: Iterable[int] | None = None,
    ax: Axes | None = None,
    *,
    repeats: int = 10,
    seed: int = 0,
    **description: Any,
) -> Axes:
    """Show the log-likelihood of a held-out third of the data, under fits to samples of the rest.

    Parameters
    ----------
    networks : list or dict of Network
        A line for each.
    data : DataFrame
        From pandas or Polars; or an Arrow table.
    sizes : list of int, optional
        Of the samples. By default six, from 30 cases to all.
    ax : Axes, optional
        To draw on. Without it, a new figure is made.
    repeats : int
        The samples of each size.
    seed : int
        The same seed gives the same draws.
    **description

    Returns
    -------
    Axes

    Examples
    --------
    >>> data = bl.sample(bl.example("heart-truth"), 300)
    >>> ax = bl.plot.learning_curve([bl.example("heart-direct")], data, [50, 200], repeats=2)
    """
    if sizes is not None:
        sizes = list(sizes) if isinstance(sizes, Iterable) else [sizes]
        if not all(isinstance(size, Real) and math.isfinite(size) for size in sizes):
            raise BnlatentError("sizes must be numbers of cases, such as [30, 100, 300].")
    table = held_out_by_size(
        by_name(networks), data, sizes, repeats, seed, described(**description)
    )
    ax = axes(ax)
    _lines(ax, table)
    ax.set(xscale="log", xlabel="cases learned from", ylabel="held-out log-likelihood per case")
    ax.set_xticks(table.index, [f"{size:,}" for size in table.index])
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def selection(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Show the criteria for each number of states. Lower is better.

    Parameters
    ----------
    table : DataFrame
        From `bl.select`.
    ax : Axes, optional
        To draw on. Without it, a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> data = bl.sample(bl.example("heart-truth"), 500)
    >>> table = bl.select(bl.example("heart-hidden"), data, "condition", [1, 2], folds=0)
    >>> ax = bl.plot.selection(table)
    """
    if not isinstance(table, pd.DataFrame) or not set(_CRITERIA) <= set(table.columns):
        raise BnlatentError(f"Expected a table from bl.select, with {listing(_CRITERIA)}.")
    shown = table[list(_CRITERIA)].rename(columns=_CRITERIA)
    if "cv_log_likelihood" in table:
        shown["−2 × cross-validated"] = -2 * table["cv_log_likelihood"]
    ax = axes(ax)
    _lines(ax, shown)
    ax.set(xlabel="states", ylabel="criterion (lower is better)", xticks=table.index)
    return ax
