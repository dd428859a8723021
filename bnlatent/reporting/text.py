"""Frames as aligned text."""

import textwrap
from typing import Any

import pandas as pd

WIDTH = 100


def number(value: Any, decimals: int = 4) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "-" if value != value else f"{value:,.{decimals}f}"
    if isinstance(value, int):
        return f"{value:,}" if value < 10**60 else f"about 2^{value.bit_length() - 1}"
    return "-" if value is None else str(value)


def _as_texts(rows: list[list[Any]], decimals: int) -> tuple[list[list[str]], list[bool]]:
    numeric = [any(type(cell) in (int, float) for cell in col) for col in zip(*rows, strict=True)]
    return [[number(cell, decimals) for cell in row] for row in rows], numeric


def _lined_up(texts: list[list[str]], numeric: list[bool]) -> str:
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in texts
    )


def aligned(rows: list[list[Any]], decimals: int = 4) -> str:
    """The first row is the header. Columns of numbers go to the right, others to the left."""
    return _lined_up(*_as_texts(rows, decimals))


def cell_rows(frame: pd.DataFrame, decimals: int = 4) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows as text, and which columns hold numbers."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return _as_texts([list(frame.columns), *cells], decimals)


def frame_text(frame: pd.DataFrame, decimals: int = 4, most_rows: int | None = None) -> str:
    shown = frame.iloc[:most_rows]
    more = f"\n... {len(frame) - len(shown):,} more rows" if len(shown) < len(frame) else ""
    return _lined_up(*cell_rows(shown, decimals)) + more


def paragraph(text: str, bullet: str = "") -> str:
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    return textwrap.fill(text, WIDTH, break_on_hyphens=False, **indents)  # type: ignore[arg-type]
