"""A fit's estimates with their standard errors and intervals."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bnlatent.assessment.identification import identify_fit
from bnlatent.assessment.information import Information, Status
from bnlatent.assessment.sampling_design import require_fit, units_of
from bnlatent.assessment.tangents import MOST_DIRECTIONS
from bnlatent.inference.pieces import separate_pieces
from bnlatent.learning.result import Fit
from bnlatent.network.network import Network
from bnlatent.network.node import Block, BlockId, labelled
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.errors import BnlatentError, listing, warn

NOTES = {
    Status.ESTIMATED: "",
    Status.FIXED: "fixed",
    Status.BOUNDARY: "on the boundary",
    Status.UNREACHED: "no data reached it",
    Status.UNDETERMINED: "the data does not determine it",
    Status.COLLAPSED: "a variance has collapsed",
    Status.TOO_MANY: f"over {MOST_DIRECTIONS:,} parameters bear on it; use the bootstrap",
}


class _Errors:
    """Works out each piece's information when it is first needed. It must not hold its fit."""

    def __init__(self, fit: Fit) -> None:
        found = separate_pieces(fit.network, fit.rows)
        self._pieces = {name: piece for piece in found for name in piece.nodes}
        self._information: dict[str, Information] = {}
        self._undetermined: dict[BlockId, Any] | None = None

    def of(self, fit: Fit, owner: str) -> Information:
        piece = self._pieces[owner]
        if piece.nodes[0] not in self._information:
            found = Information(fit, piece)
            # Estimates that are held on a boundary can hide a ridge from the information.
            if piece.hidden and not found.has_prior and (found.status == Status.BOUNDARY).any():
                if self._undetermined is None:
                    identified = identify_fit(fit, cheaply=False)
                    self._undetermined = identified.cells if identified else {}
                marks = np.zeros(found.layout.size, bool)
                for key in found.layout.blocks.keys() & self._undetermined.keys():
                    found.layout.table(marks, key)[:] = self._undetermined[key]
                found.set_aside(marks)
            self._information[piece.nodes[0]] = found
        return self._information[piece.nodes[0]]


_KNOWN: "WeakKeyDictionary[Fit, _Errors]" = WeakKeyDictionary()


def _errors(
    fit: Fit, blocks: list[Block], robust: bool | None, cluster: Any
) -> list[tuple[Floats, Ints]]:
    """Each block's errors and statuses."""
    require_fit(fit, "standard errors")
    if not fit.converged:
        raise BnlatentError(
            "Standard errors hold at a maximum, and this fit has not converged. Raise max_iter."
        )
    units = units_of(fit, robust, cluster)
    known = _KNOWN.get(fit) or _KNOWN.setdefault(fit, _Errors(fit))
    pieces = [known.of(fit, block.owner) for block in blocks]
    errors = {piece: piece.errors(units) for piece in set(pieces)}
    return [
        (piece.layout.table(errors[piece], block.id), piece.layout.table(piece.status, block.id))
        for piece, block in zip(pieces, blocks, strict=True)
    ]


def standard_errors(
    fit: Fit, node: str, initial: bool, robust: bool | None, cluster: Any
) -> pd.DataFrame:
    network = fit.network
    key = network.table_key(node, initial)
    block = network.block(node, key)
    [(errors, status)] = _errors(fit, [block], robust, cluster)
    reasons = [NOTES[Status(each)] for each in np.unique(status) if each > Status.FIXED]
    if reasons:
        warn(f"Node {node!r} has NaN for errors that do not apply: {listing(reasons)}.")
    return labelled(errors, block.family, network.shape(node, key), node)


def intervals(
    fit: Fit, node: str | None, level: float, robust: bool | None, cluster: Any
) -> pd.DataFrame:
    require_level(level)
    blocks, width = blocks_of(fit.network, node), NormalDist().inv_cdf((1 + level) / 2)
    found = {}
    for block, (errors, status) in zip(blocks, _errors(fit, blocks, robust, cluster), strict=True):
        lower, upper = (_moved(block, sign * width * errors) for sign in (-1, 1))
        notes = np.array(list(NOTES.values()), object)[status]
        found[block] = {"standard_error": errors, "lower": lower, "upper": upper, "note": notes}
    return by_cell(found)


def _moved(block: Block, distances: Floats) -> Floats:
    """The estimates moved on the scale of log-odds or logarithms, where they cannot overstep."""
    table, family = block.table, block.family
    assert table is not None
    moved, positive = table + distances, family.positive_columns(block.shape)
    with np.errstate(all="ignore"):
        if family.holds_probabilities:
            moved = 1 / (1 + (1 / table - 1) * np.exp(-distances / (table * (1 - table))))
        else:
            moved[:, positive] = (table * np.exp(distances / table))[:, positive]
    return np.asarray(np.clip(np.where(distances == 0, table, moved), *block.knowledge[:2]))


def require_level(level: float) -> None:
    if not isinstance(level, float | np.floating) or not 0 < level < 1:
        raise BnlatentError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def blocks_of(network: Network, node: str | None) -> list[Block]:
    if node is None:
        return network.blocks()
    return [network.block(node, key) for key in network[node].keys]


def by_cell(found: Mapping[Block, Mapping[str, Floats]]) -> pd.DataFrame:
    """Tables of figures as one long frame, beside the estimates."""
    keys, columns = [], dict[str, list[Any]]()
    for block, figures in found.items():
        assert block.table is not None
        names = block.family.columns(block.shape)
        keys += [(block.title, row, name) for row in block.row_names() for name in names]
        for name, table in {"estimate": block.table, **figures}.items():
            columns.setdefault(name, []).append(table.ravel())
    index = pd.MultiIndex.from_tuples(keys, names=["node", "given", "parameter"])
    return pd.DataFrame({name: np.concatenate(parts) for name, parts in columns.items()}, index)
