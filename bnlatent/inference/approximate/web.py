"""A factor graph over blocks, as flat arrays for the kernels of the approximations.

An array named `x_start` has one more entry than there are owners, and bounds each one's items.
An *edge* joins a factor to a block. The factor sees only some of the block's variables, and each
setting of those is a *view*. A *term* is one cause of a maximum; the first of each is its leak.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlatent.families.base import ZERO
from bnlatent.inference.factors import FactorGraph
from bnlatent.inference.leaves import Leaf
from bnlatent.support.arrays import BLANK, Ints

LEFT_OUT = -2
"""The code of a variable, or a leaf's slot, in a row that it has no bearing on."""


class Web(NamedTuple):
    blocks: int
    factors: int
    maxima: int
    levels: int
    """The most states of any maximum."""
    member_start: Ints
    member_column: Ints
    member_stride: Ints
    member_states: Ints
    state_start: Ints
    """A block that every row observes has no room here."""
    gate_column: Ints
    """The column of codes that says whether a factor takes part, and in which slot."""
    gate_stride: Ints
    edge_start: Ints
    edge_block: Ints
    edge_factor: Ints
    view_start: Ints
    view_offset: Ints
    """What a view adds to the address of a factor's cell."""
    seen_start: Ints
    seen_as: Ints
    """For each edge, the view of each of its block's states."""
    touch_start: Ints
    touch_edge: Ints
    child_block: Ints
    child_lowest: Ints
    child_states: Ints
    term_start: Ints
    term_block: Ints
    term_maximum: Ints
    term_row: Ints
    """The row, among all the causes' rows, of the term's first state."""
    cause_start: Ints
    cause_term: Ints
    own_maximum: Ints
    """The maximum whose child a block is, or -1."""


class Woven(NamedTuple):
    web: Web
    bases: Ints
    """Where each factor's cells begin. A leaf's are set for each stretch of rows."""
    sources: Ints
    """For each cell of the factors' tables, its position in theta."""
    causes: Ints
    """(row, level): the same for the causes."""


def codes_of(graph: FactorGraph, wanted: Iterable[str]) -> dict[Hashable, Ints]:
    """Each variable's codes. A blank that nothing observed or wanted lies below is left out."""
    rows = len(graph.rows)
    codes = {
        key: np.full(rows, BLANK, np.int8) if each.codes is None else each.codes
        for key, each in graph.variables.items()
    }
    needed = {key: (each != BLANK) | (key in wanted) for key, each in codes.items()}
    for factor in (each for each in graph.factors if isinstance(each.cells, Leaf)):
        assert isinstance(factor.cells, Leaf)
        for key in factor.scope:
            needed[key] |= factor.cells.gate(slice(0, rows)) >= 0
    for name in (name for name in reversed(graph.nodes) if name in needed):
        for parent in (each for each in graph.network[name].parents if each in needed):
            needed[parent] |= needed[name]
    return {key: np.where(needed[key], each, LEFT_OUT) for key, each in codes.items()}


def _starts(lengths: Iterable[int]) -> Ints:
    return np.cumsum([0, *lengths])


def _flat(parts: Iterable[Any]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *parts]).astype(np.int64)


def _by_block(owners: Ints, blocks: int) -> tuple[Ints, Ints]:
    items = np.flatnonzero(owners >= 0)
    return _starts(np.bincount(owners[items], minlength=blocks)), items[
        np.argsort(owners[items], kind="stable")
    ]


def weave(
    graph: FactorGraph, blocks: Sequence[Sequence[Hashable]], codes: dict[Hashable, Ints]
) -> Woven:
    """The columns of codes are the variables' in their order, and then the leaves' slots."""
    column = {key: at for at, key in enumerate(graph.variables)}
    size = {key: each.states for key, each in graph.variables.items()}
    home = {key: number for number, members in enumerate(blocks) for key in members}
    stride = {
        k: math.prod(size[m] for m in keys[:at]) for keys in blocks for at, k in enumerate(keys)
    }
    joint = [math.prod(size[key] for key in keys) for keys in blocks]
    is_open = [any((codes[key] == BLANK).any() for key in keys) for keys in blocks]

    sources: dict[Hashable, tuple[int, Ints]] = {}
    bases, gates, edges, views, end, leaves = [], [], [], [], 0, len(column)
    for number, factor in enumerate(graph.factors):
        if isinstance(factor.cells, Leaf):
            gates.append((leaves, factor.cells.size))
            leaves += 1
        else:
            gates.append((column[factor.head], 0))
            if factor.identity not in sources:
                sources[factor.identity], end = (end, factor.cells.ravel()), end + factor.cells.size
        bases.append(sources.get(factor.identity, (0,))[0])
        offsets, step = dict[int, Any](), 1
        for key in reversed(factor.scope):
            states = np.arange(joint[home[key]]) // stride[key] % size[key]
            offsets[home[key]], step = offsets.get(home[key], 0) + states * step, step * size[key]
        edges += [(block, number) for block in offsets]
        views += [np.unique(each, return_inverse=True) for each in offsets.values()]
    edge_block, edge_factor = np.array(edges, np.int64).reshape(-1, 2).T.copy()

    network, nodes = graph.network, [each.node for each in graph.maxima]
    levels = max((size[name] for name in nodes), default=1)
    rows: dict[bytes, tuple[int, Ints]] = {}
    term_row, end = [], 0
    for cells in (cells for each in graph.maxima for cells in each.causes):
        if cells.tobytes() not in rows:
            padded = np.full((len(cells), levels), ZERO)
            padded[:, : cells.shape[1]] = cells
            rows[cells.tobytes()], end = (end, padded), end + len(cells)
        term_row.append(rows[cells.tobytes()][0])
    term_block = _flat([-1, *(home[up] for up in network[name].parents)] for name in nodes)
    terms, own = [len(each.causes) for each in graph.maxima], np.full(len(blocks), -1)
    own[[home[name] for name in nodes]] = range(len(nodes))
    web = Web(
        *(len(blocks), len(graph.factors), len(nodes), levels),
        _starts(map(len, blocks)),
        *(_flat([of[key] for key in keys] for keys in blocks) for of in (column, stride, size)),
        _starts(np.multiply(joint, is_open, dtype=np.int64)),
        *np.array(gates, np.int64).reshape(-1, 2).T.copy(),
        _starts(np.bincount(edge_factor, minlength=len(graph.factors))),
        edge_block,
        edge_factor,
        _starts(len(offsets) for offsets, _ in views),
        _flat(offsets for offsets, _ in views),
        _starts(len(seen) for _, seen in views),
        _flat(seen for _, seen in views),
        *_by_block(edge_block, len(blocks)),
        _flat([[home[name] for name in nodes]]),
        _flat([[network[name].family.lowest_state(network.shape(name)) for name in nodes]]),
        _flat([[size[name] for name in nodes]]),
        _starts(terms),
        term_block,
        np.arange(len(nodes)).repeat(np.array(terms, np.intp)),
        _flat([term_row]),
        *_by_block(term_block, len(blocks)),
        own,
    )
    causes = _flat(cells.ravel() for _, cells in rows.values()).reshape(-1, levels)
    return Woven(web, _flat([bases]), _flat(cells for _, cells in sources.values()), causes)
