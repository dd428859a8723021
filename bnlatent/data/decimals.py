"""Numbers written with a decimal comma."""

from typing import Any

import pandas as pd

from bnlatent.data.columns import cell_error, header_key
from bnlatent.data.states import MISSING_WORDS
from bnlatent.network.network import Network

_WITH_COMMA = r"[-+]?([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?([eE][-+]?[0-9]+)?"
_LIKE_THOUSANDS = r"[-+]?[1-9][0-9]{0,2}([.,][0-9]{3})+"
_SAMPLE = 200


def with_decimal_points(frame: pd.DataFrame, separator: str, network: Network) -> pd.DataFrame:
    """A column is rewritten only if all of it reads that way, and it cannot mean thousands."""
    spelled = {
        header_key(n.name)
        for n in network.declared()
        if any("," in s or "." in s for s in n.states or ())
    }
    by_comma = {
        header_key(n.name) for n in network.declared() if any("," in s for s in n.states or ())
    }
    found = {}
    for at, header in enumerate(frame.columns):
        column = frame.iloc[:, at]
        if header_key(header) not in by_comma and _are_numbers(column[:_SAMPLE]):
            marked = column[column.str.contains("[.,]" if separator == ";" else ",")].str.strip()
            if len(marked) and _are_numbers(column):
                found[at] = marked
    has_commas = {at: bool(marked.str.contains(",").any()) for at, marked in found.items()}
    is_clear = {at: not marked.str.fullmatch(_LIKE_THOUSANDS).all() for at, marked in found.items()}
    uses_commas = any(has_commas[at] and (is_clear[at] or separator == ";") for at in found)
    for at, marked in found.items():
        column = frame.iloc[:, at]
        if uses_commas and (has_commas[at] or header_key(str(column.name)) not in spelled):
            frame.isetitem(
                at, column.str.replace(r"([0-9])\.", r"\1", regex=True).str.replace(",", ".").array
            )
        elif not has_commas[at] and column.str.fullmatch(r"\s*[0-9]+\s*").any():
            problem = (
                "may have a decimal point or a thousands mark. Write it without the "
                "mark, or add a 0."
            )
            raise cell_error(column, int(column.index.get_indexer(marked.index[:1])[0]), problem)
    return frame


def _are_numbers(column: "pd.Series[Any]") -> bool:
    texts = column.str.strip()
    return bool((texts.str.fullmatch(_WITH_COMMA) | texts.str.lower().isin(MISSING_WORDS)).all())
