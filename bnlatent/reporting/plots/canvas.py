"""What all pictures share."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bnlatent.support.errors import BnlatentError

GREY = "#6b7280"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
_MARKERS = "osD^vP<X>"
_IS_OFF_SCREEN = ContextVar("is_off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """New figures stay out of pyplot, which would show them or keep them open."""
    token = _IS_OFF_SCREEN.set(True)
    try:
        yield
    finally:
        _IS_OFF_SCREEN.reset(token)


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise BnlatentError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    if _IS_OFF_SCREEN.get():
        figure = Figure((width, height), layout="constrained")
    else:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height), layout="constrained")
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def look(series: int) -> dict[str, Any]:
    """Colours that the colour-blind can tell apart, each with a marker of its own."""
    return {"color": _COLOURS[series % len(_COLOURS)], "marker": _MARKERS[series % len(_MARKERS)]}


def plain(text: object, width: int = 36, lines: int = 2) -> str:
    """A user's text, wrapped, and never taken for mathematics."""
    parts = textwrap.wrap(str(text), width) or [""]
    if len(parts) > lines:  # long names tend to differ at their ends
        parts[lines - 1 :] = ["…" + str(text)[1 - width :]]
    return "\n".join(parts).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any], labels: Iterable[object], title: str = "") -> None:
    """Beside the plot, where it hides nothing."""
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    texts = [plain(label, 24, 3) for label in labels]
    ax.legend(handles, texts, title=plain(title, 24), alignment="left", **place)
