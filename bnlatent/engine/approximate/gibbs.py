"""Blocked Gibbs sampling. Counts and marginals come from each block's conditional chances, not from
the states drawn, so that they are steadier and a rare cell never gets a count of exactly zero."""

import math
from typing import Any

import numpy as np

from bnlatent.engine.approximate.row_work import (
    POWERS,
    enter,
    leave,
    level,
    normalise,
    offset,
    report,
)
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer, pointers, routine

_LEAST_CHANCE = 1e-30


@part
def _draw(chances: Pointer, start: int, stop: int, stream: Pointer) -> int:
    """By SplitMix64, whose one word of state lets each row have a stream of its own."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (stream[0] ^ stream[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    left, chosen = ((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53, start
    for at in range(start, stop):
        chosen = at if left >= 0 and chances[at] > 0 else chosen
        left -= chances[at]
    return chosen


@part
def _cell(graph: Any, work: Any, term: int, height: int) -> int:
    state = 0 if graph.term_block[term] < 0 else work.state[graph.term_block[term]]
    return int((graph.term_row[term] + state) * graph.levels + height)


@part
def _height(graph: Any, work: Any, maximum: int) -> int:
    return level(graph, maximum, work.state[graph.child_block[maximum]])


@part
def _all_short(graph: Any, values: Any, work: Any, maximum: int, height: int) -> float:
    """u, which is 0 at the lowest level."""
    product = 1.0 if height else 0.0
    for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
        product *= values.short[_cell(graph, work, term, height) * POWERS]
    return product


@part
def _place(graph: Any, work: Any, block: int, sign: int) -> None:
    """Add a block's state to the addresses of its live factors, or take it off."""
    for touch in range(graph.touch_start[block], graph.touch_start[block + 1]):
        edge = graph.touch_edge[touch]
        if work.open_edges[graph.edge_factor[edge]] > 1:
            work.address[graph.edge_factor[edge]] += sign * offset(graph, edge, work.state[block])


@routine
def _score(graph: Any, values: Any, work: Any, block: int) -> None:
    """A block's chances given all the others. It leaves the block out of addresses and products."""
    start, stop = graph.state_start[block], graph.state_start[block] + work.choices[block]
    _place(graph, work, block, -1)
    for at in range(start, stop):
        work.scores[at] = work.bias[at]
    for touch in range(graph.touch_start[block], graph.touch_start[block + 1]):
        edge = graph.touch_edge[touch]
        if work.open_edges[graph.edge_factor[edge]] > 1:
            logs = ahead(values.logs, work.address[graph.edge_factor[edge]])
            for at in range(start, stop):
                work.scores[at] += logs[offset(graph, edge, work.allowed[at])]
    own = graph.own_maximum[block]
    for state in range(stop - start if own >= 0 else 0):
        height = level(graph, own, state)
        score = math.log(max(1 - _all_short(graph, values, work, own, height), _LEAST_CHANCE))
        for term in range(graph.term_start[own], graph.term_start[own + 1]):
            score += values.log_at_most[_cell(graph, work, term, height)]
        work.scores[start + state] += score
    if graph.cause_start[block] < graph.cause_start[block + 1]:
        _score_effects(graph, values, work, block)
    normalise(work.scores, start, stop)


@part
def _score_effects(graph: Any, values: Any, work: Any, block: int) -> None:
    scores, factors = ahead(work.scores, graph.state_start[block]), work.spread_by
    for state in range(work.choices[block]):
        factors[state] = 1.0
    for cause in range(graph.cause_start[block], graph.cause_start[block + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if not work.is_live[maximum]:
            continue
        height = _height(graph, work, maximum)
        work.products[maximum] /= values.short[_cell(graph, work, term, height) * POWERS]
        for state in range(work.choices[block]):
            cell = (graph.term_row[term] + state) * graph.levels + height
            factors[state] *= max(
                1 - work.products[maximum] * values.short[cell * POWERS], _LEAST_CHANCE
            )
            if factors[state] < 1e-200:
                scores[state], factors[state] = scores[state] + math.log(factors[state]), 1.0
            if work.choices[graph.child_block[maximum]] > 1:
                scores[state] += values.log_at_most[cell]
    for state in range(work.choices[block]):
        scores[state] += math.log(factors[state])


@part
def _count_hit(values: Any, cell: int, all_short: float, weight: float) -> None:
    values.trials[cell] += weight
    hit = 1 - values.short[cell * POWERS]
    values.hits[cell] += weight * hit / max(1 - all_short, hit, _LEAST_CHANCE)


@routine
def _move(graph: Any, values: Any, work: Any, block: int, state: int, weight: float) -> None:
    """Count by a block's chances, and put it back in its new state."""
    start, stop = graph.state_start[block], graph.state_start[block] + work.choices[block]
    work.state[block] = state
    for touch in range(graph.touch_start[block], graph.touch_start[block + 1] if weight else 0):
        edge = graph.touch_edge[touch]
        sharers = work.open_edges[graph.edge_factor[edge]]
        if sharers > 1:
            flows, share = (
                ahead(values.flows, work.address[graph.edge_factor[edge]]),
                weight / sharers,
            )
            for at in range(start, stop):
                flows[offset(graph, edge, work.allowed[at])] += share * work.scores[at]
    _place(graph, work, block, 1)
    for cause in range(graph.cause_start[block], graph.cause_start[block + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if work.is_live[maximum]:
            height, others = _height(graph, work, maximum), work.products[maximum]
            for each in range(stop - start if weight else 0):
                cell = (graph.term_row[term] + each) * graph.levels + height
                all_short = others * values.short[cell * POWERS]
                _count_hit(values, cell, all_short, weight * work.scores[start + each])
            work.products[maximum] *= values.short[_cell(graph, work, term, height) * POWERS]
    own = graph.own_maximum[block]
    if own >= 0:
        work.products[own] = _all_short(graph, values, work, own, _height(graph, work, own))


@routine
def _refresh(graph: Any, values: Any, work: Any, weight: float) -> None:
    """Work out each live maximum's u afresh, and count for the causes that are not sampled."""
    for maximum in range(graph.maxima):
        if work.is_live[maximum]:
            height = _height(graph, work, maximum)
            work.products[maximum] = _all_short(graph, values, work, maximum, height)
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                if graph.term_block[term] < 0 or work.choices[graph.term_block[term]] == 1:
                    _count_hit(
                        values, _cell(graph, work, term, height), work.products[maximum], weight
                    )


@routine
def _log_joint(graph: Any, values: Any, work: Any, places: Ints) -> float:
    """Of the present states, but for the row's constant."""
    total = 0.0
    for block in range(graph.blocks):
        total += (
            work.bias[graph.state_start[block] + places[block]] if work.choices[block] > 1 else 0.0
        )
    for factor in range(graph.factors):
        total += values.logs[work.address[factor]] if work.open_edges[factor] > 1 else 0.0
    for maximum in range(graph.maxima):
        if work.is_live[maximum]:
            total += math.log(max(1 - work.products[maximum], _LEAST_CHANCE))
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                if work.choices[graph.child_block[maximum]] > 1:
                    total += values.log_at_most[
                        _cell(graph, work, term, _height(graph, work, maximum))
                    ]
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
    """The weighted log-probability of the rows as they are last filled in. `places` holds each
    block's place among its allowed states, to start from if `is_warm`."""
    graph, values, work, total = pointers(arrays[0]), pointers(arrays[1]), pointers(arrays[2]), 0.0
    for row in range(len(weights)):
        own, stream = ahead(pointer(codes), row * codes.shape[1]), ahead(pointer(streams), row)
        constant = enter(graph, values, work, own, weights[row])
        for block in range(graph.blocks):
            if work.choices[block] > 1:
                start, stop = (
                    graph.state_start[block],
                    graph.state_start[block] + work.choices[block],
                )
                if not is_warm:
                    places[row, block] = _draw(work.chances, start, stop, stream) - start
                work.state[block] = work.allowed[start + places[row, block]]
                _place(graph, work, block, 1)
                for at in range(start, stop):
                    work.chances[at] = 0.0
        _refresh(graph, values, work, 0.0)
        for sweep in range(-discarded, sweeps[row]):
            share = 0.0 if sweep < 0 else 1 / sweeps[row]
            for block in range(graph.blocks):
                if work.choices[block] > 1:
                    start, stop = (
                        graph.state_start[block],
                        graph.state_start[block] + work.choices[block],
                    )
                    _score(graph, values, work, block)
                    chosen = _draw(work.scores, start, stop, stream)
                    _move(graph, values, work, block, work.allowed[chosen], share * weights[row])
                    places[row, block] = chosen - start
                    for at in range(start, stop):
                        work.chances[at] += share * work.scores[at]
            _refresh(graph, values, work, share * weights[row])
        total += weights[row] * (constant + _log_joint(graph, values, work, places[row]))
        leave(graph, values, work, own, weights[row])
        if len(members):
            report(graph, work, members, marginals[row])
    return total
