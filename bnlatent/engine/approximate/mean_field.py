"""Coordinate ascent on the ELBO, with the blocks independent under q.

For a maximum, E log(1 − u) has no closed form. Since 1 / (1 − u) is the product of 1 + u, 1 + u²,
1 + u⁴ and so on, Jensen's inequality bounds it by the means of u's powers, which factor over the
causes (Jaakkola and Jordan, 1996). The series' remainder is concave, and is bounded by its chord.
"""

import math
from typing import Any

from bnlatent.engine.approximate.row_work import POWERS, enter, leave, level, normalise, report
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import ahead, kernel, part, pointer, pointers, routine

_LAST = POWERS - 1


@part
def _project(graph: Any, work: Any, block: int) -> None:
    """The chances of the views that live factors have of a block."""
    for touch in range(graph.touch_start[block], graph.touch_start[block + 1]):
        edge = graph.touch_edge[touch]
        if work.open_edges[graph.edge_factor[edge]] > 1:
            views, seen = ahead(work.view_chances, graph.view_start[edge]), graph.seen_start[edge]
            for view in range(graph.view_start[edge + 1] - graph.view_start[edge]):
                views[view] = 0.0
            for at in range(
                graph.state_start[block], graph.state_start[block] + work.choices[block]
            ):
                views[graph.seen_as[seen + work.allowed[at]]] += work.chances[at]


@part
def _spread(graph: Any, work: Any, factor: int, skipped: int) -> int:
    """List a factor's addresses and their chances over its open edges but one."""
    work.spread_at[0], work.spread_by[0], size = work.address[factor], 1.0, 1
    for edge in range(graph.edge_start[factor], graph.edge_start[factor + 1]):
        if edge != skipped and work.choices[graph.edge_block[edge]] > 1:
            first, views = (
                graph.view_start[edge],
                graph.view_start[edge + 1] - graph.view_start[edge],
            )
            for view in range(views - 1, -1, -1):
                shift, chance = graph.view_offset[first + view], work.view_chances[first + view]
                for at in range(size):
                    work.spread_at[view * size + at] = work.spread_at[at] + shift
                    work.spread_by[view * size + at] = work.spread_by[at] * chance
            size *= views
    return size


@part
def _child_states(graph: Any, work: Any, maximum: int) -> tuple[int, int]:
    child = graph.child_block[maximum]
    return work.state[child], work.state[child] + work.choices[child]


@part
def _chance(graph: Any, work: Any, block: int, state: int) -> float:
    is_open = block >= 0 and work.choices[block] > 1
    return work.chances[graph.state_start[block] + state] if is_open else 1.0


@part
def _cause_states(graph: Any, work: Any, term: int) -> tuple[int, int]:
    block = graph.term_block[term]
    return (0, 1) if block < 0 else (work.state[block], work.state[block] + work.choices[block])


@part
def _take_in(graph: Any, values: Any, work: Any, term: int, height: int) -> None:
    """Multiply a term's mean powers into its maximum's products. The chord leaves the leak out."""
    means = ahead(work.term_means, (term * graph.levels + height) * POWERS)
    products = ahead(work.products, (graph.term_maximum[term] * graph.levels + height) * POWERS)
    for power in range(POWERS):
        means[power] = 0.0
    for state in range(*_cause_states(graph, work, term)):
        chance = _chance(graph, work, graph.term_block[term], state)
        short = ahead(
            values.short, ((graph.term_row[term] + state) * graph.levels + height) * POWERS
        )
        for power in range(POWERS):
            means[power] += chance * short[power]
    if graph.term_block[term] < 0:
        means[_LAST] = 1.0
    for power in range(POWERS):
        products[power] *= means[power]


@routine
def _multiply_out(graph: Any, values: Any, work: Any) -> None:
    for maximum in range(graph.maxima):
        for state in range(
            *(_child_states(graph, work, maximum) if work.is_live[maximum] else (0, 0))
        ):
            height = level(graph, maximum, state)
            for power in range(POWERS):
                work.products[(maximum * graph.levels + height) * POWERS + power] = 1.0
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                _take_in(graph, values, work, term, height)


@part
def _log_leak(graph: Any, values: Any, maximum: int, height: int) -> float:
    return float(
        values.log_leaks[graph.term_row[graph.term_start[maximum]] * graph.levels + height]
    )


@routine
def _bound(graph: Any, values: Any, work: Any, maximum: int, height: int) -> float:
    """On the expected log of a maximum's chance of a level, without what is in the biases."""
    products, result = ahead(work.products, (maximum * graph.levels + height) * POWERS), 1.0
    for power in range(_LAST):
        result *= 1 + products[power]
    result = products[_LAST] * _log_leak(graph, values, maximum, height) - math.log(result)
    result = result if height else 0.0
    if work.choices[graph.child_block[maximum]] > 1:
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            for state in range(*_cause_states(graph, work, term)):
                cell = (graph.term_row[term] + state) * graph.levels + height
                result += (
                    _chance(graph, work, graph.term_block[term], state) * values.log_at_most[cell]
                )
    return result


@part
def _slopes(graph: Any, values: Any, work: Any, term: int, height: int, is_removed: bool) -> Any:
    """Overwrite a term's means with how fast the bound falls as each rises."""
    maximum = graph.term_maximum[term]
    means = ahead(work.term_means, (term * graph.levels + height) * POWERS)
    products = ahead(work.products, (maximum * graph.levels + height) * POWERS)
    for power in range(POWERS):
        others = products[power] / means[power]
        means[power] = others / (1 + products[power] if power < _LAST else 1.0)
        products[power] = others if is_removed else products[power]
    means[_LAST] *= -_log_leak(graph, values, maximum, height)
    return means


@routine
def _update(graph: Any, values: Any, work: Any, block: int) -> float:
    """Give a block its best chances, and return the largest change."""
    start, stop = graph.state_start[block], graph.state_start[block] + work.choices[block]
    for at in range(start, stop):
        work.scores[at] = work.bias[at]
    for touch in range(graph.touch_start[block], graph.touch_start[block + 1]):
        edge = graph.touch_edge[touch]
        if work.open_edges[graph.edge_factor[edge]] > 1:
            size, first = (
                _spread(graph, work, graph.edge_factor[edge], edge),
                graph.view_start[edge],
            )
            for view in range(first, graph.view_start[edge + 1]):
                logs, mean = ahead(values.logs, graph.view_offset[view]), 0.0
                for at in range(size):
                    mean += work.spread_by[at] * logs[work.spread_at[at]]
                work.view_chances[view] = mean  # borrowed until the block is projected again
            for at in range(start, stop):
                view = first + graph.seen_as[graph.seen_start[edge] + work.allowed[at]]
                work.scores[at] += work.view_chances[view]
    own = graph.own_maximum[block]
    if own >= 0:
        for at in range(start, stop):
            work.scores[at] += _bound(graph, values, work, own, level(graph, own, at - start))
    _visit_effects(graph, values, work, block, True)
    normalise(work.scores, start, stop)
    change = 0.0
    for at in range(start, stop):
        change, work.chances[at] = (
            max(change, abs(work.scores[at] - work.chances[at])),
            work.scores[at],
        )
    _project(graph, work, block)
    _visit_effects(graph, values, work, block, False)
    return change


@part
def _visit_effects(graph: Any, values: Any, work: Any, block: int, is_before: bool) -> None:
    """Take a cause out of its live maxima and score its states; or afterwards put it back."""
    for cause in range(graph.cause_start[block], graph.cause_start[block + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if not work.is_live[maximum]:
            continue
        child = graph.child_block[maximum]
        for effect in range(*_child_states(graph, work, maximum)):
            height = level(graph, maximum, effect)
            if not is_before:
                _take_in(graph, values, work, term, height)
                continue
            slopes = _slopes(graph, values, work, term, height, True)
            for state in range(work.choices[block]):
                cell, score = (graph.term_row[term] + state) * graph.levels + height, 0.0
                for power in range(POWERS if height else 0):
                    score -= slopes[power] * values.short[cell * POWERS + power]
                score += values.log_at_most[cell] if work.choices[child] > 1 else 0.0
                work.scores[graph.state_start[block] + state] += score * _chance(
                    graph, work, child, effect
                )


@routine
def _settle(graph: Any, values: Any, work: Any, weight: float) -> float:
    """Count for all that is live, and return the ELBO but for its constant."""
    elbo = 0.0
    for block in range(graph.blocks):
        start = graph.state_start[block]
        for at in range(start, start + work.choices[block] if work.choices[block] > 1 else 0):
            if work.chances[at] > 0:
                elbo += work.chances[at] * (work.bias[at] - math.log(work.chances[at]))
    for factor in range(graph.factors):
        for at in range(_spread(graph, work, factor, -1) if work.open_edges[factor] > 1 else 0):
            elbo += work.spread_by[at] * values.logs[work.spread_at[at]]
            values.flows[work.spread_at[at]] += weight * work.spread_by[at]
    _multiply_out(graph, values, work)
    for maximum in range(graph.maxima):
        for effect in range(
            *(_child_states(graph, work, maximum) if work.is_live[maximum] else (0, 0))
        ):
            height, share = (
                level(graph, maximum, effect),
                _chance(graph, work, graph.child_block[maximum], effect),
            )
            elbo += share * _bound(graph, values, work, maximum, height)
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                _count_hits(graph, values, work, term, height, weight * share)
    return elbo


@part
def _count_hits(graph: Any, values: Any, work: Any, term: int, height: int, weight: float) -> None:
    """These counts have the bound's gradient, and are EM's own where q is certain."""
    slopes, maximum = _slopes(graph, values, work, term, height, False), graph.term_maximum[term]
    if graph.term_block[term] < 0:
        others = work.products[(maximum * graph.levels + height) * POWERS + _LAST]
        slopes[_LAST] = others * math.exp(-_log_leak(graph, values, maximum, height))
    for state in range(*_cause_states(graph, work, term)):
        cell, pull = (graph.term_row[term] + state) * graph.levels + height, 1.0
        for power in range(POWERS):
            pull += slopes[power] * values.short[cell * POWERS + power] * (1 << power)
        trials = weight * _chance(graph, work, graph.term_block[term], state)
        values.trials[cell] += trials
        values.hits[cell] += trials * min((1 - values.short[cell * POWERS]) * pull, 1.0)


@kernel
def run(
    arrays: Any,
    codes: Ints,
    weights: Floats,
    memory: Floats,
    is_warm: bool,
    sweeps: int,
    within: float,
    members: Ints,
    marginals: Floats,
) -> float:
    """The rows' weighted ELBO. `memory` holds each row's q, to start from if `is_warm`."""
    graph, values, work, total = pointers(arrays[0]), pointers(arrays[1]), pointers(arrays[2]), 0.0
    for row in range(len(weights)):
        own = ahead(pointer(codes), row * codes.shape[1])
        elbo = enter(graph, values, work, own, weights[row])
        for block in range(graph.blocks):
            if work.choices[block] > 1:
                start, mass = graph.state_start[block], 0.0
                for at in range(start, start + work.choices[block] if is_warm else 0):
                    mass += memory[row, at]
                for at in range(start, start + work.choices[block] if is_warm else 0):
                    work.chances[at] = memory[row, at] / mass
                _project(graph, work, block)
        _multiply_out(graph, values, work)
        for _ in range(sweeps):
            change = 0.0
            for block in range(graph.blocks):
                if work.choices[block] > 1:
                    change = max(change, _update(graph, values, work, block))
            if change < within:
                break
        total += weights[row] * (elbo + _settle(graph, values, work, weights[row]))
        leave(graph, values, work, own, weights[row])
        for at in range(memory.shape[1]):
            memory[row, at] = work.chances[at]
        if len(members):
            report(graph, work, members, marginals[row])
    return total
