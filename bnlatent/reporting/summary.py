"""A fit in text."""

from typing import Any

from bnlatent.learning.labels import Rule
from bnlatent.learning.result import Fit
from bnlatent.network.network import Network
from bnlatent.reporting.text import frame_text, paragraph
from bnlatent.support.errors import listing, plural

_MOST_TABLES = 30
_MOST_ROWS = 16
_MOST_FINDINGS = 12


def summary(fit: Fit) -> str:
    figures = {
        "rows": f"{fit.n:,.10g}",
        "parameters": f"{fit.parameters:,}",
        "log-likelihood": f"{fit.log_likelihood:,.4f}",
        "objective": f"{fit.objective:,.4f} (with the prior)"
        * (fit.objective != fit.log_likelihood),
        "AIC": f"{fit.aic:,.2f}",
        "BIC": f"{fit.bic:,.2f}",
        "converged": _convergence(fit),
        "search": f"{fit.hits:,} of {fit.tries:,} tries reached the best value" * (fit.tries > 1),
    }
    lines = [f"{name:<16}{value}" for name, value in figures.items() if value]
    notes = cautions(fit)
    if len(notes) > _MOST_FINDINGS:
        notes[_MOST_FINDINGS:] = [f"{len(notes) - _MOST_FINDINGS:,} more are in `findings`."]
    for rule in Rule:
        if nodes := [name for name, used in fit.labels.items() if used is rule]:
            notes.append(f"Labels of {listing(nodes)}: {rule.value}.")
    bullets = "\n".join(paragraph(note, "- ") for note in notes)
    return "\n\n".join(filter(None, [fit.network.name, "\n".join(lines), bullets]))


def cautions(fit: Fit) -> list[str]:
    """Everything that should make a reader careful."""
    notes = list(fit.findings)
    if fit.tries > 4 and fit.hits == 1:
        notes.append("Only one try reached the best value, so a better one may exist. Try a seed.")
    return notes


def _convergence(fit: Fit) -> str:
    iterations = plural(fit.iterations, "iteration")
    if fit.interrupted:
        return "no: interrupted, so this is the best fit so far"
    if fit.converged:
        return f"yes, in {iterations}"
    return f"no: stopped after {iterations}. Raise max_iter (--max-iter)"


def figures(fit: Fit) -> dict[str, Any]:
    """The summary for programs."""
    keys = ("log_likelihood", "objective", "parameters", "converged", "interrupted", "aic", "bic")
    effort = ("n", "iterations", "e_steps", "tries", "hits")
    labels = {name: rule.value for name, rule in fit.labels.items()}
    values = {key: getattr(fit, key) for key in (*keys, *effort)}
    return values | {"findings": cautions(fit), "labels": labels}


def tables_text(network: Network) -> str:
    owners = list(network.ties)
    sections = []
    for name in owners[:_MOST_TABLES]:
        title = listing(network.ties[name], 4)
        for is_initial in (key == "initial" for key in network[name].keys):
            text = frame_text(network.table(name, is_initial), most_rows=_MOST_ROWS)
            sections.append(f"{title}{', in the first step' * is_initial}\n{text}")
    if len(owners) > _MOST_TABLES:
        sections.append(f"... {plural(len(owners) - _MOST_TABLES, 'more table')}")
    return "\n\n".join(sections)
