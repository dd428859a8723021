"""Signs that the data is not what its user took it for."""

import math
from collections.abc import Iterator

import numpy as np

from bnlatent.data.coding import Coded
from bnlatent.network.network import Network
from bnlatent.queries.scoring import impossible_rows
from bnlatent.support.errors import BnlatentError, listing

_MOST_PATTERNS = 4096
_MOVED = 1e-9


def unused_counts(coded: Coded) -> Iterator[str]:
    """A table of patterns that was fitted as if each row were one case."""
    network, rows = coded.network, coded.rows
    patterns = math.prod(len(network.states(name)) for name in rows.codes)
    if rows.numbers or coded.steps or not 4 <= len(rows) <= patterns <= _MOST_PATTERNS:
        return
    distinct = np.unique(np.array(list(rows.codes.values())), axis=1).shape[1]
    if distinct < len(rows) or 2 * distinct < patterns or (rows.weights != 1).any():
        return
    for header in coded.columns.unused_headers():
        try:
            coded.columns.numbers(header)
        except BnlatentError:
            continue
        yield (
            f"Each pattern occurs once, and column {header!r} is not used. If it counts cases, "
            "name it in weights= (--weights)."
        )
        return


def moved_zeros(coded: Coded, fitted: Network) -> Iterator[str]:
    """Rows that the given tables call impossible make a fit overrule those tables."""
    blocks = coded.network.blocks()
    if any(block.table is None for block in blocks):
        return
    moved = [
        repr(block.owner)
        for block in blocks
        if block.family.holds_probabilities
        and (fitted.values(*block.id)[block.table == 0] > _MOVED).any()
    ]
    if moved and (rows := impossible_rows(coded.network, coded.rows, coded.labels)):
        yield (
            f"The network's own tables make some rows impossible ({rows}), so the fit moved zeros "
            f"in {listing(moved)}. To keep the zeros, correct or drop those rows."
        )
