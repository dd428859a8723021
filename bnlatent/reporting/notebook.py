"""How networks and fits show in a notebook."""

from typing import Any

from bnlatent.learning.result import Fit
from bnlatent.network.network import Network
from bnlatent.reporting.markup import picture, render
from bnlatent.reporting.plots.graph import graph
from bnlatent.reporting.summary import headline, notes, titled_tables


def network_html(network: Network) -> str:
    return _html(network, figures={}, notes=[])


def fit_html(fit: Fit) -> str:
    return _html(fit.network, figures=headline(fit), notes=notes(fit))


def _html(network: Network, **content: Any) -> str:
    title, tables = repr(network).strip("<>"), titled_tables(network)
    return render(
        "notebook.html", title=title, graph=picture(graph, network), tables=tables, **content
    )
