"""What both approximations do with a row before and after their sweeps.

A group is *open* in a row that leaves it several states, and a factor or a maximum is *live* if it
must be visited in every sweep. All else is folded once into a constant and each open group's bias.
A maximum at level y has the chance F(y) × (1 − u), where F is the product of its causes' chances of
an effect of at most y, and u that of their chances of *falling short* of y, given at most y.

In kernels, `graph`, `values` and `work` are a FlatGraph, Values and Scratch, with pointers in place
of their arrays.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnlatent.engine.approximate.flat_graph import LEAK, LEFT_OUT, FlatGraph
from bnlatent.support.arrays import BLANK, Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, part, routine

LOG_ZERO = -1e200
"""Finite, so that a chance of zero times it is zero."""
POWERS = 8
"""Mean field keeps u, u², u⁴ and so on to u¹²⁸, which is negligible unless u is very near 1."""

_NEGLIGIBLE_GAP = -200  # a smaller chance is 0, which spares an exp and avoids slow subnormals


class Values(NamedTuple):
    """The parameters, and the expected counts that are gathered for them."""

    bases: Ints
    """Where each factor's cells begin in the next two."""
    logs: Floats
    flows: Floats
    log_at_most: Floats
    """By (row, level) of the causes, as are those that follow."""
    short: Floats
    """The chance of falling short, and its repeated squares: POWERS in all."""
    log_leaks: Floats
    """log(1 − the last of those powers)"""
    trials: Floats
    """The expected cases in which the maximum was at this level."""
    hits: Floats
    """Those of them in which this cause reached it."""


class Scratch(NamedTuple):
    """What is known of the row in hand."""

    choices: Ints
    """How many states a group may be in."""
    state: Ints
    """The one state of a group that is not open; in Gibbs, also an open one's present state."""
    allowed: Ints
    """The states that the row allows an open group. By `state_start`, as are the next three."""
    bias: Floats
    chances: Floats
    conditional: Floats
    """A group's chances given the others, which are logarithms until they are normalised."""
    address: Ints
    """Each factor's cell at the states of the groups that are not open."""
    open_edges: Ints
    """How many open groups each factor has, or -1 for one that takes no part."""
    is_live: Ints
    """For each maximum."""
    view_chances: Floats
    """By `view_start`."""
    spread_at: Ints
    spread_by: Floats
    """One factor's addresses, and their chances."""
    products: Floats
    """u: by maximum in Gibbs, and by (maximum, level, power) in mean field."""
    term_means: Floats
    """(term, level, power)"""


def scratch_for(graph: FlatGraph, largest_factor: int) -> Scratch:
    states, powers = int(graph.state_start[-1]), graph.levels * POWERS
    return Scratch(
        choices=np.zeros(graph.groups, np.int64),
        state=np.zeros(graph.groups, np.int64),
        allowed=np.zeros(states, np.int64),
        bias=np.zeros(states),
        chances=np.zeros(states),
        conditional=np.zeros(states),
        address=np.zeros(graph.factors, np.int64),
        open_edges=np.zeros(graph.factors, np.int64),
        is_live=np.zeros(graph.maxima, np.int64),
        view_chances=np.zeros(len(graph.view_offset)),
        spread_at=np.zeros(largest_factor, np.int64),
        spread_by=np.zeros(largest_factor),
        products=np.zeros(graph.maxima * powers),
        term_means=np.zeros(len(graph.term_row) * powers),
    )


@part
def is_open(work: Any, group: int) -> bool:
    return bool(work.choices[group] > 1)


@part
def is_live_factor(work: Any, factor: int) -> bool:
    return bool(work.open_edges[factor] > 1)


@part
def span_of(graph: Any, work: Any, group: int) -> tuple[int, int]:
    """Where a group's allowed states begin and end in the arrays that go by `state_start`."""
    start = graph.state_start[group]
    return start, start + work.choices[group]


@part
def offset(graph: Any, edge: int, state: int) -> int:
    """What a state of an edge's group adds to the address of its factor's cell."""
    view = graph.seen_as[graph.seen_start[edge] + state]
    return int(graph.view_offset[graph.view_start[edge] + view])


@part
def level(graph: Any, maximum: int, state: int) -> int:
    """How far a state of a maximum's child is from its lowest, which may be its first or last."""
    return abs(state - int(graph.child_lowest[maximum]))


@part
def cause_cell(graph: Any, term: int, state: int, height: int) -> int:
    """Where the (row, level) arrays of `Values` hold a cause's state and a level."""
    return int((graph.term_row[term] + state) * graph.levels + height)


@part
def normalise(logs: Pointer, start: int, stop: int) -> float:
    """Turns logarithms into chances that add up to 1, and returns the largest logarithm."""
    largest, total = -math.inf, 0.0
    for at in range(start, stop):
        largest = max(largest, logs[at])
    for at in range(start, stop):
        gap = logs[at] - largest
        logs[at] = 1.0 if gap == 0 else math.exp(gap) if gap > _NEGLIGIBLE_GAP else 0.0
        total += logs[at]
    for at in range(start, stop):
        logs[at] /= total
    return largest


@routine
def enter(graph: Any, values: Any, work: Any, codes: Pointer, weight: float) -> float:
    """Set the scratch up for a row, with each group's chances from its bias alone. Returns the
    constant, which is about LOG_ZERO if the row is impossible."""
    for group in range(graph.groups):
        first, last = graph.member_start[group], graph.member_start[group + 1]
        state, count, start = 0, 1, graph.state_start[group]
        for member in range(first, last):
            state += max(codes[graph.member_column[member]], 0) * graph.member_stride[member]
        for member in range(first, last):
            if codes[graph.member_column[member]] == BLANK:
                # Each further state of a blank member repeats the list so far, one stride on.
                work.allowed[start] = state
                for at in range(count, count * graph.member_states[member]):
                    before = work.allowed[start + at - count]
                    work.allowed[start + at] = before + graph.member_stride[member]
                count *= graph.member_states[member]
        work.choices[group] = count
        work.state[group] = state
        if count > 1:
            for at in range(start, start + count):
                work.bias[at] = 0.0
    constant = _enter_factors(graph, values, work, codes, weight)
    constant += _enter_maxima(graph, values, work, codes)
    for group in range(graph.groups):
        if is_open(work, group):
            start, stop = span_of(graph, work, group)
            for at in range(start, stop):
                work.chances[at] = work.bias[at]
            if normalise(work.chances, start, stop) < LOG_ZERO / 2:  # even its best has a zero
                constant += LOG_ZERO
    return constant


@part
def _enter_factors(graph: Any, values: Any, work: Any, codes: Pointer, weight: float) -> float:
    """A factor with no open group goes into the constant, and one with one into that one's bias."""
    constant = 0.0
    for factor in range(graph.factors):
        gate = codes[graph.gate_column[factor]]
        if gate == LEFT_OUT:
            work.open_edges[factor] = -1
            continue
        address = values.bases[factor] + gate * graph.gate_stride[factor]
        opened = open_edge = 0
        for edge in range(graph.edge_start[factor], graph.edge_start[factor + 1]):
            group = graph.edge_group[edge]
            if is_open(work, group):
                opened += 1
                open_edge = edge
            else:
                address += offset(graph, edge, work.state[group])
        work.address[factor] = address
        work.open_edges[factor] = opened
        if opened == 0:
            constant += values.logs[address]
            values.flows[address] += weight
        elif opened == 1:
            start, stop = span_of(graph, work, graph.edge_group[open_edge])
            for at in range(start, stop):
                work.bias[at] += values.logs[address + offset(graph, open_edge, work.allowed[at])]
    return constant


@part
def _is_left_out(graph: Any, maximum: int, codes: Pointer) -> bool:
    only_member = graph.member_start[graph.child_group[maximum]]
    return bool(codes[graph.member_column[only_member]] == LEFT_OUT)


@part
def _enter_maxima(graph: Any, values: Any, work: Any, codes: Pointer) -> float:
    """Where the child is known, F is a product over the causes and goes into their biases."""
    constant = 0.0
    for maximum in range(graph.maxima):
        child = graph.child_group[maximum]
        work.is_live[maximum] = is_open(work, child)
        if is_open(work, child) or _is_left_out(graph, maximum, codes):
            continue
        height, least_short = level(graph, maximum, work.state[child]), 1.0
        work.is_live[maximum] = height > 0  # at the lowest level u is 0, and F is all there is
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            group = graph.term_group[term]
            if group == LEAK or work.choices[group] == 1:
                cell = cause_cell(graph, term, 0 if group == LEAK else work.state[group], height)
                constant += values.log_at_most[cell]
                least_short = min(least_short, values.short[cell * POWERS])
                continue
            for state in range(work.choices[group]):
                cell = cause_cell(graph, term, state, height)
                work.bias[graph.state_start[group] + state] += values.log_at_most[cell]
                least_short = min(least_short, values.short[cell * POWERS]) if height else 0.0
        if height and least_short >= 1:  # no cause can reach the level that was observed
            constant += LOG_ZERO
    return constant


@routine
def leave(graph: Any, values: Any, work: Any, codes: Pointer, weight: float) -> None:
    """Count for all that is not live, by each group's chances."""
    for group in range(graph.groups):
        start, stop = span_of(graph, work, group)
        for touch in range(graph.touch_start[group], graph.touch_start[group + 1]):
            edge = graph.touch_edge[touch]
            if is_open(work, group) and work.open_edges[graph.edge_factor[edge]] == 1:
                flows = ahead(values.flows, work.address[graph.edge_factor[edge]])
                for at in range(start, stop):
                    flows[offset(graph, edge, work.allowed[at])] += weight * work.chances[at]
    for maximum in range(graph.maxima):
        if work.is_live[maximum] or _is_left_out(graph, maximum, codes):
            continue
        # It is at its lowest level, and so is the effect of every cause.
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            group, row = graph.term_group[term], graph.term_row[term]
            if group == LEAK or work.choices[group] == 1:
                state = 0 if group == LEAK else work.state[group]
                values.trials[(row + state) * graph.levels] += weight
                continue
            for state in range(work.choices[group]):
                chance = work.chances[graph.state_start[group] + state]
                values.trials[(row + state) * graph.levels] += weight * chance


@routine
def report(graph: Any, work: Any, members: Ints, out: Floats) -> None:
    """Add to a row of marginals. Each of `members` is a group, a member, and its place in `out`."""
    for wanted in range(len(members)):
        group, member, place = members[wanted, 0], members[wanted, 1], members[wanted, 2]
        stride, states = graph.member_stride[member], graph.member_states[member]
        if not is_open(work, group):
            out[place + work.state[group] // stride % states] += 1
            continue
        start, stop = span_of(graph, work, group)
        for at in range(start, stop):
            out[place + work.allowed[at] // stride % states] += work.chances[at]
