"""A factor graph over groups, as flat arrays for the kernels of the approximations.

A *group* is some variables, its *members*, that are taken jointly as one with many states.
An array named `x_start` has one more entry than there are owners, and bounds each one's items.
An *edge* joins a factor to a group. The factor sees only some of the group's variables, and each
setting of those is a *view*. A *term* is one cause of a maximum; the first of each is its leak.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlatent.factors.graph import FactorGraph
from bnlatent.factors.leaves import Leaf
from bnlatent.families.likelihood import ZERO
from bnlatent.support.arrays import BLANK, Ints

LEFT_OUT = -2
"""The code of a variable, or a leaf's slot, in a row that it has no bearing on."""
LEAK = -1
"""The group of a term that is a leak, and so has no variable."""


class FlatGraph(NamedTuple):
    groups: int
    """The number of groups."""
    factors: int
    maxima: int
    levels: int
    """The most states of any maximum."""
    member_start: Ints
    """By group."""
    member_column: Ints
    """The column of codes that holds a member."""
    member_stride: Ints
    """What each of a member's states adds to its group's."""
    member_states: Ints
    state_start: Ints
    """By group. One that every row observes has no room here."""
    gate_column: Ints
    """The column of codes that says whether a factor takes part, and in which slot."""
    gate_stride: Ints
    edge_start: Ints
    """By factor."""
    edge_group: Ints
    """An edge's group."""
    edge_factor: Ints
    view_start: Ints
    """By edge, as is `seen_start`."""
    view_offset: Ints
    """What a view adds to the address of a factor's cell."""
    seen_start: Ints
    seen_as: Ints
    """For each edge, the view of each of its group's states."""
    touch_start: Ints
    touch_edge: Ints
    """For each group, its edges."""
    child_group: Ints
    child_lowest: Ints
    """For each maximum, its child's group, and the state that is its lowest level."""
    term_start: Ints
    """By maximum."""
    term_group: Ints
    term_maximum: Ints
    term_row: Ints
    """The row, among all the causes' rows, of the term's first state."""
    cause_start: Ints
    cause_term: Ints
    """For each group, the terms in which it is the cause."""
    own_maximum: Ints
    """The maximum whose child a group is, or -1."""


class Flattened(NamedTuple):
    flat: FlatGraph
    bases: Ints
    """Where each factor's cells begin. A leaf's are set for each stretch of rows."""
    sources: Ints
    """For each cell of the factors' tables, its position in theta."""
    causes: Ints
    """(row, level): the same for the causes."""


def codes_of(graph: FactorGraph, wanted: set[Hashable]) -> dict[Hashable, Ints]:
    """Each variable's codes. A blank that nothing observed or wanted lies below is left out."""
    rows = len(graph.rows)
    codes = {
        key: np.full(rows, BLANK, np.int8) if each.codes is None else each.codes
        for key, each in graph.variables.items()
    }
    needed = {key: (each != BLANK) | (key in wanted) for key, each in codes.items()}
    for factor in graph.factors:
        if isinstance(factor.cells, Leaf):
            takes_part = factor.cells.gate(slice(0, rows)) >= 0
            for key in factor.scope:
                needed[key] |= takes_part
    for name in reversed(graph.nodes):  # children first
        for parent in graph.network[name].parents:
            if name in needed and parent in needed:
                needed[parent] |= needed[name]
    return {key: np.where(needed[key], each, LEFT_OUT) for key, each in codes.items()}


def _starts(lengths: Iterable[int]) -> Ints:
    return np.cumsum([0, *lengths])


def _flat(parts: Iterable[Any]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *parts]).astype(np.int64)


def _by_group(owners: Ints, groups: int) -> tuple[Ints, Ints]:
    """Turn each item's group into each group's items: their starts, and the items in order."""
    items = np.flatnonzero(owners != LEAK)
    starts = _starts(np.bincount(owners[items], minlength=groups))
    return starts, items[np.argsort(owners[items], kind="stable")]


def flatten(
    graph: FactorGraph, groups: Sequence[Sequence[Hashable]], codes: dict[Hashable, Ints]
) -> Flattened:
    """The columns of codes are the variables' in their order, and then the leaves' slots."""
    flattener = _Flattener(graph, groups)
    is_open = [any((codes[key] == BLANK).any() for key in keys) for keys in groups]
    of_factors, bases, sources = flattener.factors()
    of_maxima, causes = flattener.maxima()
    flat = FlatGraph(
        groups=len(groups),
        member_start=_starts(map(len, groups)),
        member_column=_flat([flattener.column[key] for key in keys] for keys in groups),
        member_stride=_flat([flattener.stride[key] for key in keys] for keys in groups),
        member_states=_flat([flattener.size[key] for key in keys] for keys in groups),
        state_start=_starts(np.where(is_open, flattener.group_states, 0).tolist()),
        **of_factors,
        **of_maxima,
    )
    return Flattened(flat, bases, sources, causes)


class _Flattener:
    def __init__(self, graph: FactorGraph, groups: Sequence[Sequence[Hashable]]) -> None:
        self._graph = graph
        self.column = {key: at for at, key in enumerate(graph.variables)}
        self.size = size = {key: each.states for key, each in graph.variables.items()}
        self.group_of = {key: number for number, members in enumerate(groups) for key in members}
        self.stride = {
            k: math.prod(size[m] for m in keys[:at]) for keys in groups for at, k in enumerate(keys)
        }
        self.group_states = [math.prod(size[key] for key in keys) for keys in groups]

    def _offsets(self, scope: Sequence[Hashable]) -> dict[int, Ints]:
        """What each state of each group adds to the address of a factor's cell."""
        offsets: dict[int, Any] = {}
        stride = 1
        for key in reversed(scope):
            group, size = self.group_of[key], self.size[key]
            states = np.arange(self.group_states[group]) // self.stride[key] % size
            offsets[group] = offsets.get(group, 0) + states * stride
            stride *= size
        return offsets

    def factors(self) -> tuple[dict[str, Any], Ints, Ints]:
        """The factors' fields of the FlatGraph, and the `bases` and `sources` of Flattened."""
        factors = self._graph.factors
        leaf_columns = itertools.count(len(self.column))
        tables = {f.identity: f.cells.ravel() for f in factors if not isinstance(f.cells, Leaf)}
        bases = dict(zip(tables, _starts(map(len, tables.values())), strict=False))
        offsets = [self._offsets(factor.scope) for factor in factors]
        views = [np.unique(each, return_inverse=True) for own in offsets for each in own.values()]
        edge_group = _flat(list(own) for own in offsets)
        touch_start, touch_edge = _by_group(edge_group, len(self.group_states))
        fields = {
            "factors": len(factors),
            "gate_column": _flat(
                [[self.column[f.head] if f.head else next(leaf_columns) for f in factors]]
            ),
            "gate_stride": _flat([[0 if f.head else f.cells.size for f in factors]]),
            "edge_start": _starts(map(len, offsets)),
            "edge_group": edge_group,
            "edge_factor": _flat([number] * len(own) for number, own in enumerate(offsets)),
            "view_start": _starts(len(distinct) for distinct, _ in views),
            "view_offset": _flat(distinct for distinct, _ in views),
            "seen_start": _starts(len(seen) for _, seen in views),
            "seen_as": _flat(seen for _, seen in views),
            "touch_start": touch_start,
            "touch_edge": touch_edge,
        }
        return fields, _flat([[bases.get(f.identity, 0) for f in factors]]), _flat(tables.values())

    def maxima(self) -> tuple[dict[str, Any], Ints]:
        """The maxima's fields of the FlatGraph, and the `causes` of Flattened."""
        network, maxima = self._graph.network, self._graph.maxima
        nodes = [each.node for each in maxima]
        terms = [cells for each in maxima for cells in each.causes]
        levels = max((self.size[name] for name in nodes), default=1)
        tables = {cells.tobytes(): cells for cells in terms}  # shared ones are kept once
        rows = dict(zip(tables, _starts(map(len, tables.values())), strict=False))
        causes = np.full((sum(map(len, tables.values())), levels), ZERO)
        for key, cells in tables.items():
            causes[rows[key] : rows[key] + len(cells), : cells.shape[1]] = cells
        term_group = _flat([LEAK, *(self.group_of[up] for up in network[n].parents)] for n in nodes)
        child_group = _flat([[self.group_of[n] for n in nodes]])
        own = np.full(len(self.group_states), -1)
        own[child_group] = range(len(nodes))
        cause_start, cause_term = _by_group(term_group, len(self.group_states))
        fields = {
            "maxima": len(nodes),
            "levels": levels,
            "child_group": child_group,
            "child_lowest": _flat(
                [[network[n].family.lowest_state(network.shape(n)) for n in nodes]]
            ),
            "term_start": _starts(len(each.causes) for each in maxima),
            "term_group": term_group,
            "term_maximum": _flat([at] * len(each.causes) for at, each in enumerate(maxima)),
            "term_row": _flat([[rows[cells.tobytes()] for cells in terms]]),
            "cause_start": cause_start,
            "cause_term": cause_term,
            "own_maximum": own,
        }
        return fields, causes
