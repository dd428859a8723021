"""How EM got to its answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bnlatent.data.coding import code
from bnlatent.data.description import described, takes_data
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.factors.questions import Subject
from bnlatent.learning.model import Model
from bnlatent.learning.result import AnyFit, require_fit
from bnlatent.network.network import AnyNetwork, require_network
from bnlatent.parameters.layout import find_cell
from bnlatent.queries import explaining
from bnlatent.reporting.plots.canvas import GREY, axes, legend, look, plain
from bnlatent.support.errors import BnlatentError, require_whole

_MOST_RUNS = 300
_CLOSE = 1e-3


def convergence(fit: AnyFit, ax: Axes | None = None) -> Axes:
    """Show how far below the best value each run of the search was, iteration by iteration.

    Parameters
    ----------
    fit : Fit
        From `bl.fit`.
    ax : Axes, optional
        To draw on. Without it, a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> fit = bl.fit(bl.example("heart-hidden"), bl.sample(bl.example("heart-truth"), 1000))
    >>> ax = bl.plot.convergence(fit)
    """
    fit = require_fit(fit)
    ax, best = axes(ax), fit.history[-1]

    def draw(history: Any, **style: Any) -> Any:
        return ax.plot(np.maximum(best - np.asarray(history), _CLOSE), **style)[0]

    shown = fit.histories[:: len(fit.histories) // _MOST_RUNS + 1]
    others = [draw(history, color=GREY, alpha=0.4, linewidth=0.7) for history in shown]
    winner = draw(fit.history, color=look(1)["color"], linewidth=2)
    legend(ax, [winner, *others[:1]], ["the winner", f"all {len(fit.histories):,} runs"])
    ax.set(yscale="log", xlabel="iteration", ylabel="distance below the best value")
    ax.set_xlim(left=0)
    ax.invert_yaxis()
    return ax


@takes_data
def surface(
    network: AnyNetwork,
    data: pd.DataFrame,
    x: Sequence[Any],
    y: Sequence[Any],
    x_values: Any = None,
    y_values: Any = None,
    ax: Axes | None = None,
    *,
    iterations: int = 30,
    **description: Any,
) -> Axes:
    """Draw the contours of `bl.surface`, and the path of textbook EM from the network's tables.

    EM moves all free parameters, while the contours hold the others as the network has them.

    Parameters
    ----------
    network, data, x, y, x_values, y_values
        As in `bl.surface`.
    ax : Axes, optional
        To draw on. Without it, a new figure is made.
    iterations : int
        Of the path.
    **description

    Returns
    -------
    Axes

    Examples
    --------
    >>> net = bl.example("heart-truth")
    >>> x, y = ("smoking", "yes"), ("poor_diet", "yes")
    >>> ax = bl.plot.surface(net, bl.sample(net, 200), x, y, [0.2, 0.4], [0.3, 0.5])
    """
    network = require_network(network)
    require_whole("iterations", iterations, 0)
    heights = explaining.surface(network, data, x, y, x_values, y_values, **description)
    coded = code(network, data, described(**description))
    subject = Subject(coded.network, coded.rows.merged()[0], network.modelled)
    model = Model.exact(coded.network, ExactInference(subject, prune=False))
    path = [model.space.given()]
    for _ in range(iterations):
        path.append(model.iterate_at(path[-1]).following)
    cells = [find_cell(coded.network, each) for each in (x, y)]
    points = [[model.layout.table(t, c.block.id)[c.row, c.column] for t in path] for c in cells]
    values = np.ma.masked_invalid(heights.to_numpy().T)
    if min(values.shape) < 2 or not values.count():
        raise BnlatentError(
            "Contours need two or more x_values and y_values, at some of which the data are "
            "possible."
        )
    # Quantiles keep contours on the plateau around the peaks, where the story is.
    levels = np.unique(np.quantile(values.compressed(), 1 - np.linspace(1, 0, 16) ** 2))
    ax = axes(ax, 5.6, 4.4)
    if len(levels) > 1:
        from matplotlib.colors import BoundaryNorm

        shades: Any = {"cmap": "Blues", "norm": BoundaryNorm(levels, 220)}
        filled = ax.contourf(heights.index, heights.columns, values, levels, **shades)
        ax.figure.colorbar(filled, ax=ax, label="log-likelihood", format="{x:,.1f}")
    ax.plot(*points, color=look(1)["color"], marker="o", markersize=4)
    ax.annotate("start", (points[0][0], points[1][0]), (6, 6), textcoords="offset points")
    ax.set(xlabel=plain(cells[0].name, 60), ylabel=plain(cells[1].name, 50))
    return ax
