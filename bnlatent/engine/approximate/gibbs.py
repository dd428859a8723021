"""Gibbs sampling, a group at a time. `row_work.py` defines the terms.

Counts and marginals come from each group's conditional chances, not from the states drawn, so that
they are steadier and a rare cell never gets a count of exactly zero.

Between moves, `work.address` holds each live factor's cell at the present states, and
`work.products` each live maximum's u.
"""

import math
from typing import Any

import numpy as np

from bnlatent.engine.approximate.flat_graph import LEAK
from bnlatent.engine.approximate.row_work import (
    POWERS,
    cause_cell,
    enter,
    is_live_factor,
    is_open,
    leave,
    level,
    normalise,
    offset,
    report,
    span_of,
)
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer, pointers, routine

_LEAST_CHANCE = 1e-30  # keeps log(1 − u) finite, so that a chain can leave an impossible start
_LEAST_PRODUCT = 1e-200  # a running product is moved into its logarithm before it can underflow


@part
def _draw(chances: Pointer, start: int, stop: int, stream: Pointer) -> int:
    """A place from `start` to `stop`. The generator, with its published constants, is SplitMix64,
    whose one word of state lets each row have a stream of its own."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (stream[0] ^ stream[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    left = (bits >> np.uint64(11)) * 2.0**-53  # uniform, from the 53 bits that a float holds
    chosen = start
    for at in range(start, stop):  # with no early exit, which would be mispredicted
        chosen = at if left >= 0 and chances[at] > 0 else chosen
        left -= chances[at]
    return chosen


@part
def _present_cell(graph: Any, work: Any, term: int, height: int) -> int:
    group = graph.term_group[term]
    return cause_cell(graph, term, 0 if group == LEAK else work.state[group], height)


@part
def _present_level(graph: Any, work: Any, maximum: int) -> int:
    return level(graph, maximum, work.state[graph.child_group[maximum]])


@part
def _all_short(graph: Any, values: Any, work: Any, maximum: int, height: int) -> float:
    """u, which is 0 at the lowest level."""
    product = 1.0 if height else 0.0
    for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
        product *= values.short[_present_cell(graph, work, term, height) * POWERS]
    return product


@part
def _place(graph: Any, work: Any, group: int, sign: int) -> None:
    """Add a group's state to the addresses of its live factors, or take it off."""
    for touch in range(graph.touch_start[group], graph.touch_start[group + 1]):
        edge = graph.touch_edge[touch]
        factor = graph.edge_factor[edge]
        if is_live_factor(work, factor):
            work.address[factor] += sign * offset(graph, edge, work.state[group])


@routine
def _condition(graph: Any, values: Any, work: Any, group: int) -> None:
    """A group's chances given all the others. It leaves the group out of addresses and products."""
    start, stop = span_of(graph, work, group)
    _place(graph, work, group, -1)
    for at in range(start, stop):
        work.conditional[at] = work.bias[at]
    for touch in range(graph.touch_start[group], graph.touch_start[group + 1]):
        edge = graph.touch_edge[touch]
        factor = graph.edge_factor[edge]
        if is_live_factor(work, factor):
            logs = ahead(values.logs, work.address[factor])
            for at in range(start, stop):
                work.conditional[at] += logs[offset(graph, edge, work.allowed[at])]
    own = graph.own_maximum[group]
    if own >= 0:
        for state in range(stop - start):
            height = level(graph, own, state)
            reached = 1 - _all_short(graph, values, work, own, height)
            log_chance = math.log(max(reached, _LEAST_CHANCE))
            for term in range(graph.term_start[own], graph.term_start[own + 1]):
                log_chance += values.log_at_most[_present_cell(graph, work, term, height)]
            work.conditional[start + state] += log_chance
    if graph.cause_start[group] < graph.cause_start[group + 1]:
        _weigh_effects(graph, values, work, group)
    normalise(work.conditional, start, stop)


@part
def _weigh_effects(graph: Any, values: Any, work: Any, group: int) -> None:
    """Take in the live maxima that a group is a cause of. Their values of 1 − u are multiplied
    together, so that a state needs one logarithm for them all."""
    logs = ahead(work.conditional, graph.state_start[group])
    running = work.spread_by  # borrowed: only mean field has a use for it
    for state in range(work.choices[group]):
        running[state] = 1.0
    for cause in range(graph.cause_start[group], graph.cause_start[group + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if not work.is_live[maximum]:
            continue
        height = _present_level(graph, work, maximum)
        work.products[maximum] /= values.short[_present_cell(graph, work, term, height) * POWERS]
        for state in range(work.choices[group]):
            cell = cause_cell(graph, term, state, height)
            reached = 1 - work.products[maximum] * values.short[cell * POWERS]
            running[state] *= max(reached, _LEAST_CHANCE)
            if running[state] < _LEAST_PRODUCT:
                logs[state] += math.log(running[state])
                running[state] = 1.0
            if is_open(work, graph.child_group[maximum]):  # or else F is in the bias
                logs[state] += values.log_at_most[cell]
    for state in range(work.choices[group]):
        logs[state] += math.log(running[state])


@part
def _count_hit(values: Any, cell: int, all_short: float, weight: float) -> None:
    """Count the chance that this cause reached the level, given that some cause did."""
    values.trials[cell] += weight
    hit = 1 - values.short[cell * POWERS]
    values.hits[cell] += weight * hit / max(1 - all_short, hit, _LEAST_CHANCE)


@routine
def _move(graph: Any, values: Any, work: Any, group: int, state: int, weight: float) -> None:
    """Count by a group's conditional chances, and put it back in its new state."""
    start, stop = span_of(graph, work, group)
    work.state[group] = state
    if weight:
        for touch in range(graph.touch_start[group], graph.touch_start[group + 1]):
            edge = graph.touch_edge[touch]
            factor = graph.edge_factor[edge]
            if is_live_factor(work, factor):
                flows = ahead(values.flows, work.address[factor])
                share = weight / work.open_edges[factor]  # each of its open groups counts for it
                for at in range(start, stop):
                    flows[offset(graph, edge, work.allowed[at])] += share * work.conditional[at]
    _place(graph, work, group, 1)
    for cause in range(graph.cause_start[group], graph.cause_start[group + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if not work.is_live[maximum]:
            continue
        height, others = _present_level(graph, work, maximum), work.products[maximum]
        if weight:
            for each in range(stop - start):
                cell = cause_cell(graph, term, each, height)
                all_short = others * values.short[cell * POWERS]
                _count_hit(values, cell, all_short, weight * work.conditional[start + each])
        work.products[maximum] *= values.short[_present_cell(graph, work, term, height) * POWERS]
    own = graph.own_maximum[group]
    if own >= 0:
        work.products[own] = _all_short(graph, values, work, own, _present_level(graph, work, own))


@routine
def _refresh(graph: Any, values: Any, work: Any, weight: float) -> None:
    """Work out each live maximum's u afresh, and count for the causes that are not sampled."""
    for maximum in range(graph.maxima):
        if not work.is_live[maximum]:
            continue
        height = _present_level(graph, work, maximum)
        work.products[maximum] = _all_short(graph, values, work, maximum, height)
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            group = graph.term_group[term]
            if group == LEAK or not is_open(work, group):
                cell = _present_cell(graph, work, term, height)
                _count_hit(values, cell, work.products[maximum], weight)


@routine
def _log_joint(graph: Any, values: Any, work: Any, places: Ints) -> float:
    """Of the present states, but for the row's constant."""
    total = 0.0
    for group in range(graph.groups):
        if is_open(work, group):
            total += work.bias[graph.state_start[group] + places[group]]
    for factor in range(graph.factors):
        if is_live_factor(work, factor):
            total += values.logs[work.address[factor]]
    for maximum in range(graph.maxima):
        if not work.is_live[maximum]:
            continue
        total += math.log(max(1 - work.products[maximum], _LEAST_CHANCE))
        if is_open(work, graph.child_group[maximum]):  # or else F is in the biases
            height = _present_level(graph, work, maximum)
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                total += values.log_at_most[_present_cell(graph, work, term, height)]
    return total


@kernel
def run(
    arrays: Any,
    codes: Ints,
    weights: Floats,
    places: Ints,
    is_warm: bool,
    streams: Ints,
    discarded: int,
    sweeps: Ints,
    members: Ints,
    marginals: Floats,
) -> float:
    """The weighted log-probability of the rows as they are last filled in.

    `arrays` is a FlatGraph, Values and Scratch. `places` holds each group's place among its allowed
    states, to start from if `is_warm`. A row's `sweeps` count, and the `discarded` come before.
    """
    graph, values, work = pointers(arrays[0]), pointers(arrays[1]), pointers(arrays[2])
    total = 0.0
    for row in range(len(weights)):
        row_codes = ahead(pointer(codes), row * codes.shape[1])
        stream = ahead(pointer(streams), row)
        constant = enter(graph, values, work, row_codes, weights[row])
        for group in range(graph.groups):
            if is_open(work, group):
                start, stop = span_of(graph, work, group)
                if not is_warm:
                    places[row, group] = _draw(work.chances, start, stop, stream) - start
                work.state[group] = work.allowed[start + places[row, group]]
                _place(graph, work, group, 1)
                for at in range(start, stop):
                    work.chances[at] = 0.0  # from here on, the mean of the conditional chances
        _refresh(graph, values, work, 0.0)

        for sweep in range(-discarded, sweeps[row]):
            share = 0.0 if sweep < 0 else 1 / sweeps[row]
            for group in range(graph.groups):
                if is_open(work, group):
                    start, stop = span_of(graph, work, group)
                    _condition(graph, values, work, group)
                    chosen = _draw(work.conditional, start, stop, stream)
                    _move(graph, values, work, group, work.allowed[chosen], share * weights[row])
                    places[row, group] = chosen - start
                    for at in range(start, stop):
                        work.chances[at] += share * work.conditional[at]
            _refresh(graph, values, work, share * weights[row])

        total += weights[row] * (constant + _log_joint(graph, values, work, places[row]))
        leave(graph, values, work, row_codes, weights[row])
        if len(members):
            report(graph, work, members, marginals[row])
    return total
