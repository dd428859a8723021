"""Signs that the data is not what its user took it for."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from bnlatent.data.coding import Coded
from bnlatent.learning.result import FitResult
from bnlatent.learning.zeros import given_zeros
from bnlatent.queries.impossible import impossible_rows
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.findings import Finding, Kind

if TYPE_CHECKING:
    from bnlatent.data.partitions import Partitions

_FEWEST_PATTERNS = 4  # of two binary columns
_MOST_PATTERNS = 4096  # nobody tabulates more


def unused_counts(coded: Coded) -> Iterator[Finding]:
    """A table of patterns that was fitted as if each row were one case."""
    network, rows = coded.network, coded.rows
    patterns = math.prod(len(network.states(name)) for name in rows.codes)
    if (
        rows.numbers
        or coded.steps
        or not _FEWEST_PATTERNS <= len(rows) <= patterns <= _MOST_PATTERNS
    ):
        return
    distinct = np.unique(np.array(list(rows.codes.values())), axis=1).shape[1]
    if distinct < len(rows) or 2 * distinct < patterns or (rows.weights != 1).any():
        return
    for header in coded.columns.unused_headers():
        try:
            coded.columns.numbers(header)
        except BnlatentError:
            continue
        yield Finding(
            Kind.UNUSED_COUNTS,
            f"Each pattern occurs once, and column {header!r} is not used. If it counts cases, "
            "name it in weights= (--weights).",
        )
        return


def moved_zeros(source: "Coded | Partitions", fit: FitResult) -> Iterator[Finding]:
    """Rows that the given tables call impossible make a fit overrule those tables."""
    network = source.network
    moved = {
        repr(owner): None
        for (owner, key), cells in given_zeros(network, fit.options.prior).items()
        if not np.array_equal(cells, fit.held_zeros.get((owner, key), []))
    }
    if not moved:
        return
    has_tables, rows = all(block.table is not None for block in network.blocks()), ""
    if isinstance(source, Coded) and has_tables and fit.options.is_exact:
        rows = f" ({impossible_rows(network, source.rows, source.labels)})"
    yield Finding(
        Kind.MOVED_ZEROS,
        f"The network's own tables make some rows impossible{rows}, so the fit moved zeros "
        f"in {listing(moved)}. To keep the zeros, correct or drop those rows.",
    )
