"""What both approximations do with a row before and after their sweeps.

A block is *open* in a row that leaves it several states, and a factor or a maximum is *live* if it
must be visited in every sweep. All else is folded once into a constant and each open block's bias.
A maximum at level y has the chance F(y) × (1 − u), where F is the product of its causes' chances of
an effect of at most y, and u that of their chances of *falling short* of y, given at most y.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnlatent.engine.approximate.flat_graph import LEFT_OUT, FlatGraph
from bnlatent.support.arrays import BLANK, Floats, Ints
from bnlatent.support.compiled import Pointer, part, routine

LOG_ZERO = -1e200
"""Finite, so that a chance of zero times it is zero."""
POWERS = 8


class Values(NamedTuple):
    """The parameters, and the expected counts that are gathered for them."""

    bases: Ints
    logs: Floats
    flows: Floats
    log_at_most: Floats
    """By (row, level) of the causes, as are those that follow."""
    short: Floats
    """The chance of falling short, and its repeated squares: POWERS in all."""
    log_leaks: Floats
    """log(1 − the last of those powers)"""
    trials: Floats
    hits: Floats


class Scratch(NamedTuple):
    choices: Ints
    """How many states a block may be in."""
    state: Ints
    """The one state of a block that is not open."""
    allowed: Ints
    """By `state_start`, as are the next three."""
    bias: Floats
    chances: Floats
    scores: Floats
    address: Ints
    open_edges: Ints
    """-1 for a factor that takes no part."""
    is_live: Ints
    """For each maximum."""
    view_chances: Floats
    spread_at: Ints
    spread_by: Floats
    products: Floats
    term_means: Floats


def scratch_for(graph: FlatGraph, largest_factor: int) -> Scratch:
    states, lanes = int(graph.state_start[-1]), graph.levels * POWERS
    return Scratch(
        choices=np.zeros(graph.blocks, np.int64),
        state=np.zeros(graph.blocks, np.int64),
        allowed=np.zeros(states, np.int64),
        bias=np.zeros(states),
        chances=np.zeros(states),
        scores=np.zeros(states),
        address=np.zeros(graph.factors, np.int64),
        open_edges=np.zeros(graph.factors, np.int64),
        is_live=np.zeros(graph.maxima, np.int64),
        view_chances=np.zeros(len(graph.view_offset)),
        spread_at=np.zeros(largest_factor, np.int64),
        spread_by=np.zeros(largest_factor),
        products=np.zeros(graph.maxima * lanes),
        term_means=np.zeros(len(graph.term_row) * lanes),
    )


@part
def offset(graph: Any, edge: int, state: int) -> int:
    return int(
        graph.view_offset[graph.view_start[edge] + graph.seen_as[graph.seen_start[edge] + state]]
    )


@part
def level(graph: Any, maximum: int, state: int) -> int:
    return abs(state - int(graph.child_lowest[maximum]))


@part
def normalise(scores: Pointer, start: int, stop: int) -> float:
    """Turns log scores into chances, and returns the largest."""
    largest, total = -math.inf, 0.0
    for at in range(start, stop):
        largest = max(largest, scores[at])
    for at in range(start, stop):
        gap = scores[at] - largest
        scores[at] = 1.0 if gap == 0 else math.exp(gap) if gap > -200 else 0.0
        total += scores[at]
    for at in range(start, stop):
        scores[at] /= total
    return largest


@routine
def enter(graph: Any, values: Any, work: Any, codes: Pointer, weight: float) -> float:
    """Set the scratch up for a row, with each block's chances from its bias alone. Returns the
    constant, which is about LOG_ZERO if the row is impossible."""
    for block in range(graph.blocks):
        first, last = graph.member_start[block], graph.member_start[block + 1]
        state, count, start = 0, 1, graph.state_start[block]
        for member in range(first, last):
            state += max(codes[graph.member_column[member]], 0) * graph.member_stride[member]
        for member in range(first, last):
            if codes[graph.member_column[member]] == BLANK:
                work.allowed[start] = state
                for at in range(count, count * graph.member_states[member]):
                    work.allowed[start + at] = (
                        work.allowed[start + at - count] + graph.member_stride[member]
                    )
                count *= graph.member_states[member]
        work.choices[block], work.state[block] = count, state
        for at in range(start, start + count if count > 1 else 0):
            work.bias[at] = 0.0
    constant = _enter_factors(graph, values, work, codes, weight)
    constant += _enter_maxima(graph, values, work, codes)
    for block in range(graph.blocks):
        if work.choices[block] > 1:
            start, stop = graph.state_start[block], graph.state_start[block] + work.choices[block]
            for at in range(start, stop):
                work.chances[at] = work.bias[at]
            if normalise(work.chances, start, stop) < LOG_ZERO / 2:
                constant += LOG_ZERO
    return constant


@part
def _enter_factors(graph: Any, values: Any, work: Any, codes: Pointer, weight: float) -> float:
    constant = 0.0
    for factor in range(graph.factors):
        gate, opened, edge = codes[graph.gate_column[factor]], 0, 0
        if gate == LEFT_OUT:
            work.open_edges[factor] = -1
            continue
        address = values.bases[factor] + gate * graph.gate_stride[factor]
        for each in range(graph.edge_start[factor], graph.edge_start[factor + 1]):
            if work.choices[graph.edge_block[each]] > 1:
                opened, edge = opened + 1, each
            else:
                address += offset(graph, each, work.state[graph.edge_block[each]])
        work.address[factor], work.open_edges[factor] = address, opened
        if opened == 0:
            constant += values.logs[address]
            values.flows[address] += weight
        elif opened == 1:
            start = graph.state_start[graph.edge_block[edge]]
            for at in range(start, start + work.choices[graph.edge_block[edge]]):
                work.bias[at] += values.logs[address + offset(graph, edge, work.allowed[at])]
    return constant


@part
def _is_left_out(graph: Any, maximum: int, codes: Pointer) -> bool:
    return bool(
        codes[graph.member_column[graph.member_start[graph.child_block[maximum]]]] == LEFT_OUT
    )


@part
def _enter_maxima(graph: Any, values: Any, work: Any, codes: Pointer) -> float:
    """Where the child is known, F is a product over the causes and goes into their biases."""
    constant = 0.0
    for maximum in range(graph.maxima):
        child = graph.child_block[maximum]
        work.is_live[maximum] = work.choices[child] > 1
        if work.choices[child] > 1 or _is_left_out(graph, maximum, codes):
            continue
        height, least_short = level(graph, maximum, work.state[child]), 1.0
        work.is_live[maximum] = height > 0
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            block, cell = graph.term_block[term], graph.term_row[term] * graph.levels + height
            if block < 0 or work.choices[block] == 1:
                cell += 0 if block < 0 else work.state[block] * graph.levels
                constant += values.log_at_most[cell]
                least_short = min(least_short, values.short[cell * POWERS])
                continue
            for state in range(work.choices[block]):
                own = cell + state * graph.levels
                work.bias[graph.state_start[block] + state] += values.log_at_most[own]
                least_short = min(least_short, values.short[own * POWERS]) if height else 0.0
        if height and least_short >= 1:
            constant += LOG_ZERO
    return constant


@routine
def leave(graph: Any, values: Any, work: Any, codes: Pointer, weight: float) -> None:
    """Count for all that is not live, by each block's chances."""
    for block in range(graph.blocks):
        start = graph.state_start[block]
        for touch in range(graph.touch_start[block], graph.touch_start[block + 1]):
            edge = graph.touch_edge[touch]
            if work.choices[block] > 1 and work.open_edges[graph.edge_factor[edge]] == 1:
                address = work.address[graph.edge_factor[edge]]
                for at in range(start, start + work.choices[block]):
                    values.flows[address + offset(graph, edge, work.allowed[at])] += (
                        weight * work.chances[at]
                    )
    for maximum in range(graph.maxima):
        if work.is_live[maximum] or _is_left_out(graph, maximum, codes):
            continue
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            block, row = graph.term_block[term], graph.term_row[term]
            if block < 0 or work.choices[block] == 1:
                values.trials[(row + (0 if block < 0 else work.state[block])) * graph.levels] += (
                    weight
                )
                continue
            for state in range(work.choices[block]):
                chance = work.chances[graph.state_start[block] + state]
                values.trials[(row + state) * graph.levels] += weight * chance


@routine
def report(graph: Any, work: Any, members: Ints, out: Floats) -> None:
    """Add to a row of marginals. Each of `members` is a block, a member, and its place in it."""
    for wanted in range(len(members)):
        block, member, place = members[wanted, 0], members[wanted, 1], members[wanted, 2]
        stride, states = graph.member_stride[member], graph.member_states[member]
        if work.choices[block] == 1:
            out[place + work.state[block] // stride % states] += 1
            continue
        for at in range(graph.state_start[block], graph.state_start[block] + work.choices[block]):
            out[place + work.allowed[at] // stride % states] += work.chances[at]
