"""Tables and pictures as HTML, in which users' text stays text."""

import base64
import functools
import io
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd

from bnlatent.reporting.plots.canvas import off_screen
from bnlatent.reporting.text import cell_rows
from bnlatent.support.errors import BnlatentError


def render(template: str, **content: Any) -> str:
    return _templates().get_template(template).render(**content)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bnlatent.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cells": _cells, "address": address}
    return environment


def _cells(frame: pd.DataFrame, most: int) -> dict[str, Any]:
    texts, numeric = cell_rows(frame.iloc[:most])
    return {"header": texts[0], "rows": texts[1:], "numeric": numeric, "more": len(frame) - most}


def address(content: str, kind: str) -> str:
    """An address that holds the content itself."""
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(content.encode()).decode()}"


def picture(plot: Callable[..., Any], *arguments: Any, **options: Any) -> str | None:
    """A plot as SVG, or None if it does not apply."""
    text = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "bnlatent", "text.usetex": False}
    with off_screen(), mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's own fonts draw the text
        try:
            figure = plot(*arguments, **options).figure
        except BnlatentError:
            return None
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
