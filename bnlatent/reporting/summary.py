"""A fit in text."""

import itertools
from dataclasses import replace
from typing import Any

import pandas as pd

from bnlatent.assessment.identification import identify_fit
from bnlatent.learning.labels.naming import Rule
from bnlatent.learning.result import FitResult
from bnlatent.network.network import BayesNet
from bnlatent.reporting.text import frame_text, paragraph
from bnlatent.support.errors import listing, plural
from bnlatent.support.findings import Finding, Kind

_MOST_TABLES = 30
_MOST_ROWS = 16
_MOST_FINDINGS = 12


def summary(fit: FitResult) -> str:
    lines = "\n".join(f"{name:<16}{value}" for name, value in headline(fit).items())
    bullets = "\n".join(paragraph(note, "- ") for note in notes(fit))
    return "\n\n".join(filter(None, [fit.network.name, lines, bullets]))


def headline(fit: FitResult) -> dict[str, str]:
    figures = {
        "rows": f"{fit.n:,.10g}",
        "sequences": f"{fit.sequences:,}" if fit.sequences else "",
        "steps": f"{fit.steps:,}" if fit.steps else "",
        "parameters": f"{fit.parameters:,}",
        **_values(fit),
        "converged": _convergence(fit),
        "search": (
            f"{fit.hits:,} of {fit.tries:,} tries reached the best value" if fit.tries > 1 else ""
        ),
    }
    return {name: value for name, value in figures.items() if value}


def _values(fit: FitResult) -> dict[str, str]:
    with_prior = f"{fit.objective:,.4f} (with the prior)" if fit.has_prior else ""
    if fit.elbo is None:
        criteria = {"AIC": f"{fit.aic:,.2f}", "BIC": f"{fit.bic:,.2f}"}
        if fit.collapsed:
            criteria = dict.fromkeys(criteria, "none, since a variance has collapsed")
        return {"log-likelihood": f"{fit.log_likelihood:,.4f}", "objective": with_prior, **criteria}
    bounds = _criteria_bounds(fit)
    return {
        "method": f"{fit.options.method}, which is approximate",
        "ELBO": f"{fit.elbo:,.4f} (a lower bound; the log-likelihood is not known)",
        "objective": with_prior,
        **{
            key[:3].upper(): f"at most {value:,.2f} (from the ELBO)"
            for key, value in bounds.items()
        },
    }


def _criteria_bounds(fit: FitResult) -> dict[str, float]:
    if fit.elbo is None:
        return {}
    bound = replace(fit, log_likelihood=fit.elbo)
    return {"aic_at_most": bound.aic, "bic_at_most": bound.bic}


def notes(fit: FitResult) -> list[Finding]:
    said = cautions(fit)
    if len(said) > _MOST_FINDINGS:
        said[_MOST_FINDINGS:] = [
            Finding(Kind.REMARK, f"{len(said) - _MOST_FINDINGS:,} more are in `findings`.")
        ]
    for rule in Rule:
        if nodes := [name for name, used in fit.labels.items() if used is rule]:
            example = _label_example(fit.network, nodes) if rule is Rule.ORDERED else ""
            said.append(Finding(Kind.REMARK, f"Labels of {listing(nodes)}: {rule.value}.{example}"))
    return said


def _label_example(network: BayesNet, nodes: list[str]) -> str:
    """Spelled out where the states have names that mean something."""
    for name in (name for name in nodes if not network.states(name)[0].isdecimal()):
        for child in (each for each in network.children[name] if network.states(each)):
            return (
                f" So {network.states(name)[0]} goes with {child}={network.states(child)[0]}; if "
                "that is wrong, list the states of either in another order."
            )
    return ""


def cautions(fit: FitResult) -> list[Finding]:
    """Everything that should make a reader careful."""
    found = identify_fit(fit, cheaply=True)
    said = list(fit.findings)
    if found and not found.identified:
        remark = " As it is, the prior chooses among those values." if fit.has_prior else ""
        said.insert(0, Finding(Kind.NOT_IDENTIFIED, f"{found!r}{remark}"))
    if fit.is_lone_best:
        text = "Only one try reached the best value, so a better one may exist. Try a seed."
        said.append(Finding(Kind.LONE_BEST, text))
    return said


def _convergence(fit: FitResult) -> str:
    iterations = plural(fit.iterations, "iteration")
    if fit.interrupted:
        return "no: interrupted, so this is the best fit so far"
    if fit.converged:
        return f"yes, in {iterations}"
    return f"no: stopped after {iterations}. Raise max_iter (--max-iter)"


def figures(fit: FitResult) -> dict[str, Any]:
    """The summary for programs."""
    keys = ("log_likelihood", "objective", "parameters", "converged", "interrupted", "aic", "bic")
    effort = ("n", "sequences", "steps", "iterations", "e_steps", "tries", "hits")
    labels = {name: rule.value for name, rule in fit.labels.items()}
    values = {key: getattr(fit, key) for key in (*keys, *effort)}
    values |= {"method": fit.options.method, "elbo": fit.elbo, **_criteria_bounds(fit)}
    return values | {"findings": cautions(fit), "labels": labels}


def titled_tables(network: BayesNet) -> dict[str, pd.DataFrame]:
    """The first few tables that have values."""
    return {
        listing(members, 4) + (", in the first step" if key == "initial" else ""): network.table(
            name, key == "initial"
        )
        for name, members in itertools.islice(network.ties.items(), _MOST_TABLES)
        for key in network[name].keys
        if getattr(network[name], key) is not None
    }


def tables_text(network: BayesNet) -> str:
    tables, more = titled_tables(network).items(), len(network.ties) - _MOST_TABLES
    sections = [f"{title}\n{frame_text(table, most_rows=_MOST_ROWS)}" for title, table in tables]
    return "\n\n".join(sections + ([f"... {plural(more, 'more table')}"] if more > 0 else []))
