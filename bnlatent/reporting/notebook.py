"""How networks and fits show in a notebook."""

from typing import Any

from bnlatent.learning.result import FitResult
from bnlatent.network.network import BayesNet
from bnlatent.reporting.markup import picture, render
from bnlatent.reporting.plots.graph import graph
from bnlatent.reporting.summary import headline, notes, titled_tables


def network_html(network: BayesNet) -> str:
    return _html(network, figures={}, notes=[])


def fit_html(fit: FitResult) -> str:
    return _html(fit.network, figures=headline(fit), notes=notes(fit))


def _html(network: BayesNet, **content: Any) -> str:
    title, tables = repr(network).strip("<>"), titled_tables(network)
    return render(
        "notebook.html", title=title, graph=picture(graph, network), tables=tables, **content
    )
