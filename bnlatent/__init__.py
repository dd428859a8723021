"""Bayesian networks with hidden nodes: declare them, count their parameters, learn them by EM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnlatent import plot as plot
    from bnlatent.assessment.checking import check as check
    from bnlatent.assessment.comparison import compare as compare
    from bnlatent.assessment.dependence import residuals as residuals
    from bnlatent.assessment.differences import diff as diff
    from bnlatent.assessment.goodness import goodness_of_fit as goodness_of_fit
    from bnlatent.assessment.identification import identify as identify
    from bnlatent.assessment.resampling import bootstrap as bootstrap
    from bnlatent.assessment.selection import select as select
    from bnlatent.data.files import read_data as read_data
    from bnlatent.formats.files import example as example
    from bnlatent.formats.files import load as load
    from bnlatent.formats.files import save as save
    from bnlatent.formats.pgmpy_bridge import from_pgmpy as from_pgmpy
    from bnlatent.learning.fitting import fit as fit
    from bnlatent.learning.result import Fit as Fit
    from bnlatent.network.counting import count as count
    from bnlatent.network.direct import without_hidden as without_hidden
    from bnlatent.network.network import Network as Network
    from bnlatent.queries.explaining import elbo as elbo
    from bnlatent.queries.explaining import surface as surface
    from bnlatent.queries.questions import forecast as forecast
    from bnlatent.queries.questions import impute as impute
    from bnlatent.queries.questions import log_likelihood as log_likelihood
    from bnlatent.queries.questions import most_likely as most_likely
    from bnlatent.queries.questions import posterior as posterior
    from bnlatent.queries.questions import query as query
    from bnlatent.queries.sampling import sample as sample
    from bnlatent.reporting.page import report as report
    from bnlatent.support.errors import BnlatentError as BnlatentError
    from bnlatent.support.errors import BnlatentWarning as BnlatentWarning

__version__ = "0.1.0"

# Names load on first use, so that counting does not wait for numba.
_MODULES = {
    "assessment.checking": ["check"],
    "assessment.comparison": ["compare"],
    "assessment.dependence": ["residuals"],
    "assessment.differences": ["diff"],
    "assessment.goodness": ["goodness_of_fit"],
    "assessment.identification": ["identify"],
    "assessment.resampling": ["bootstrap"],
    "assessment.selection": ["select"],
    "data.files": ["read_data"],
    "formats.files": ["example", "load", "save"],
    "formats.pgmpy_bridge": ["from_pgmpy"],
    "queries.explaining": ["elbo", "surface"],
    "queries.questions": [
        "forecast",
        "impute",
        "log_likelihood",
        "most_likely",
        "posterior",
        "query",
    ],
    "queries.sampling": ["sample"],
    "learning.fitting": ["fit"],
    "learning.result": ["Fit"],
    "network.counting": ["count"],
    "network.direct": ["without_hidden"],
    "network.network": ["Network"],
    "reporting.page": ["report"],
    "support.errors": ["BnlatentError", "BnlatentWarning"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("pgmpy", "plot", "sklearn"):
        return import_module(f"bnlatent.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'bnlatent' has no attribute {name!r}")
    return getattr(import_module(f"bnlatent.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
