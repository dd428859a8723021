"""Coordinate ascent on the ELBO, with groups independent under q. `row_work.py` defines the terms.

For a maximum, E log(1 − u) has no closed form. Since 1 / (1 − u) is the product of 1 + u, 1 + u²,
1 + u⁴ and so on, Jensen's inequality bounds it by the means of u's powers, which factor over the
causes (Jaakkola and Jordan, 1996). The series' remainder is concave, and is bounded by its chord.
"""

import math
from typing import Any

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
    report,
    span_of,
)
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer, pointers, routine

_LAST = POWERS - 1  # the power that stands for the series' remainder
_NO_EDGE = -1


@part
def _means_of(graph: Any, work: Any, term: int, height: int) -> Pointer:
    """The means under q of the powers of a term's chance of falling short of a level."""
    return ahead(work.term_means, (term * graph.levels + height) * POWERS)


@part
def _products_of(graph: Any, work: Any, maximum: int, height: int) -> Pointer:
    """The means under q of the powers of u: the products of its terms' means."""
    return ahead(work.products, (maximum * graph.levels + height) * POWERS)


@part
def _states_of(work: Any, group: int) -> tuple[int, int]:
    """The range of states of a maximum's child or cause, which is alone in its group."""
    if group == LEAK:
        return 0, 1
    return work.state[group], work.state[group] + work.choices[group]


@part
def _chance(graph: Any, work: Any, group: int, state: int) -> float:
    """Under q, of one of `_states_of` a group."""
    if group == LEAK or not is_open(work, group):
        return 1.0
    return float(work.chances[graph.state_start[group] + state])


@part
def _log_leak(graph: Any, values: Any, maximum: int, height: int) -> float:
    """The slope of the chord."""
    leak = graph.term_start[maximum]
    return float(values.log_leaks[graph.term_row[leak] * graph.levels + height])


@part
def _project(graph: Any, work: Any, group: int) -> None:
    """The chances of the views that live factors have of a group."""
    for touch in range(graph.touch_start[group], graph.touch_start[group + 1]):
        edge = graph.touch_edge[touch]
        if is_live_factor(work, graph.edge_factor[edge]):
            views = ahead(work.view_chances, graph.view_start[edge])
            seen_as = ahead(graph.seen_as, graph.seen_start[edge])
            for view in range(graph.view_start[edge + 1] - graph.view_start[edge]):
                views[view] = 0.0
            start, stop = span_of(graph, work, group)
            for at in range(start, stop):
                views[seen_as[work.allowed[at]]] += work.chances[at]


@part
def _spread(graph: Any, work: Any, factor: int, skipped: int) -> int:
    """List a factor's addresses and their chances over its open edges but one. Returns how many."""
    work.spread_at[0] = work.address[factor]
    work.spread_by[0] = 1.0
    size = 1
    for edge in range(graph.edge_start[factor], graph.edge_start[factor + 1]):
        if edge != skipped and is_open(work, graph.edge_group[edge]):
            first = graph.view_start[edge]
            views = graph.view_start[edge + 1] - first
            for view in range(views - 1, -1, -1):  # view 0 overwrites the list, so it goes last
                shift, chance = graph.view_offset[first + view], work.view_chances[first + view]
                for at in range(size):
                    work.spread_at[view * size + at] = work.spread_at[at] + shift
                    work.spread_by[view * size + at] = work.spread_by[at] * chance
            size *= views
    return size


@part
def _take_in(graph: Any, values: Any, work: Any, term: int, height: int) -> None:
    """Multiply a term's mean powers into its maximum's products. The chord leaves the leak out."""
    group = graph.term_group[term]
    means = _means_of(graph, work, term, height)
    products = _products_of(graph, work, graph.term_maximum[term], height)
    for power in range(POWERS):
        means[power] = 0.0
    for state in range(*_states_of(work, group)):
        chance = _chance(graph, work, group, state)
        short = ahead(values.short, cause_cell(graph, term, state, height) * POWERS)
        for power in range(POWERS):
            means[power] += chance * short[power]
    if group == LEAK:
        means[_LAST] = 1.0
    for power in range(POWERS):
        products[power] *= means[power]


@routine
def _multiply_out(graph: Any, values: Any, work: Any) -> None:
    """Work out the means and products of every live maximum afresh."""
    for maximum in range(graph.maxima):
        if not work.is_live[maximum]:
            continue
        for effect in range(*_states_of(work, graph.child_group[maximum])):
            height = level(graph, maximum, effect)
            products = _products_of(graph, work, maximum, height)
            for power in range(POWERS):
                products[power] = 1.0
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                _take_in(graph, values, work, term, height)


@routine
def _bound(graph: Any, values: Any, work: Any, maximum: int, height: int) -> float:
    """On the expected log of a maximum's chance of a level, without what is in the biases."""
    products = _products_of(graph, work, maximum, height)
    series = 1.0
    for power in range(_LAST):
        series *= 1 + products[power]
    remainder: float = products[_LAST] * _log_leak(graph, values, maximum, height)
    result = remainder - math.log(series)
    result = result if height else 0.0  # u is 0 at the lowest level
    if is_open(work, graph.child_group[maximum]):  # or else F is in the biases
        for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
            group = graph.term_group[term]
            for state in range(*_states_of(work, group)):
                cell = cause_cell(graph, term, state, height)
                result += _chance(graph, work, group, state) * values.log_at_most[cell]
    return result


@part
def _slopes(graph: Any, values: Any, work: Any, term: int, height: int, is_removed: bool) -> Any:
    """Overwrite a term's means with how fast the bound falls as each rises, and return them. If it
    `is_removed`, also divide it out of the products."""
    maximum = graph.term_maximum[term]
    means = _means_of(graph, work, term, height)
    products = _products_of(graph, work, maximum, height)
    for power in range(POWERS):
        others = products[power] / means[power]
        means[power] = others / (1 + products[power] if power < _LAST else 1.0)
        products[power] = others if is_removed else products[power]
    means[_LAST] *= -_log_leak(graph, values, maximum, height)
    return means


@routine
def _update(graph: Any, values: Any, work: Any, group: int) -> float:
    """Give a group its best chances, and return the largest change."""
    start, stop = span_of(graph, work, group)
    for at in range(start, stop):
        work.conditional[at] = work.bias[at]
    for touch in range(graph.touch_start[group], graph.touch_start[group + 1]):
        edge = graph.touch_edge[touch]
        factor = graph.edge_factor[edge]
        if is_live_factor(work, factor):
            size = _spread(graph, work, factor, edge)
            first = graph.view_start[edge]
            mean_logs = work.view_chances  # borrowed until the group is projected again
            for view in range(first, graph.view_start[edge + 1]):
                logs, mean = ahead(values.logs, graph.view_offset[view]), 0.0
                for at in range(size):
                    mean += work.spread_by[at] * logs[work.spread_at[at]]
                mean_logs[view] = mean
            for at in range(start, stop):
                view = first + graph.seen_as[graph.seen_start[edge] + work.allowed[at]]
                work.conditional[at] += mean_logs[view]
    own = graph.own_maximum[group]
    if own >= 0:
        for at in range(start, stop):
            work.conditional[at] += _bound(graph, values, work, own, level(graph, own, at - start))
    _leave_effects(graph, values, work, group)

    normalise(work.conditional, start, stop)
    change = 0.0
    for at in range(start, stop):
        change = max(change, abs(work.conditional[at] - work.chances[at]))
        work.chances[at] = work.conditional[at]
    _project(graph, work, group)
    _rejoin_effects(graph, values, work, group)
    return change


@part
def _leave_effects(graph: Any, values: Any, work: Any, group: int) -> None:
    """Take a cause out of its live maxima, and weigh its states by what each does to the bound."""
    for cause in range(graph.cause_start[group], graph.cause_start[group + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if not work.is_live[maximum]:
            continue
        child = graph.child_group[maximum]
        for effect in range(*_states_of(work, child)):
            height = level(graph, maximum, effect)
            slopes = _slopes(graph, values, work, term, height, True)
            for state in range(work.choices[group]):
                cell, gain = cause_cell(graph, term, state, height), 0.0
                if height:
                    for power in range(POWERS):
                        gain -= slopes[power] * values.short[cell * POWERS + power]
                gain += values.log_at_most[cell] if is_open(work, child) else 0.0
                chance = _chance(graph, work, child, effect)
                work.conditional[graph.state_start[group] + state] += gain * chance


@part
def _rejoin_effects(graph: Any, values: Any, work: Any, group: int) -> None:
    """Put a cause back into its live maxima, with its new chances."""
    for cause in range(graph.cause_start[group], graph.cause_start[group + 1]):
        term = graph.cause_term[cause]
        maximum = graph.term_maximum[term]
        if work.is_live[maximum]:
            for effect in range(*_states_of(work, graph.child_group[maximum])):
                _take_in(graph, values, work, term, level(graph, maximum, effect))


@routine
def _settle(graph: Any, values: Any, work: Any, weight: float) -> float:
    """Count for all that is live, and return the ELBO but for its constant."""
    elbo = 0.0
    for group in range(graph.groups):
        if is_open(work, group):
            start, stop = span_of(graph, work, group)
            for at in range(start, stop):
                if work.chances[at] > 0:
                    elbo += work.chances[at] * (work.bias[at] - math.log(work.chances[at]))
    for factor in range(graph.factors):
        if is_live_factor(work, factor):
            for at in range(_spread(graph, work, factor, _NO_EDGE)):
                elbo += work.spread_by[at] * values.logs[work.spread_at[at]]
                values.flows[work.spread_at[at]] += weight * work.spread_by[at]
    _multiply_out(graph, values, work)
    for maximum in range(graph.maxima):
        if not work.is_live[maximum]:
            continue
        child = graph.child_group[maximum]
        for effect in range(*_states_of(work, child)):
            height = level(graph, maximum, effect)
            share = _chance(graph, work, child, effect)
            elbo += share * _bound(graph, values, work, maximum, height)
            for term in range(graph.term_start[maximum], graph.term_start[maximum + 1]):
                _count_hits(graph, values, work, term, height, weight * share)
    return elbo


@part
def _count_hits(graph: Any, values: Any, work: Any, term: int, height: int, weight: float) -> None:
    """These counts have the bound's gradient, and are EM's own where q is certain."""
    group, maximum = graph.term_group[term], graph.term_maximum[term]
    slopes = _slopes(graph, values, work, term, height, False)
    if group == LEAK:  # it enters the remainder through the chord's slope
        others = _products_of(graph, work, maximum, height)[_LAST]
        slopes[_LAST] = others * math.exp(-_log_leak(graph, values, maximum, height))
    for state in range(*_states_of(work, group)):
        cell = cause_cell(graph, term, state, height)
        pull = 1.0  # stands for 1 / (1 − u)
        for power in range(POWERS):
            pull += slopes[power] * values.short[cell * POWERS + power] * (1 << power)
        trials = weight * _chance(graph, work, group, state)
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
    """The rows' weighted ELBO.

    `arrays` is a FlatGraph, Values and Scratch. `memory` holds each row's q, to start from if
    `is_warm`. A row gets at most `sweeps`, and stops once every chance stays `within` its last.
    """
    graph, values, work = pointers(arrays[0]), pointers(arrays[1]), pointers(arrays[2])
    total = 0.0
    for row in range(len(weights)):
        row_codes = ahead(pointer(codes), row * codes.shape[1])
        constant = enter(graph, values, work, row_codes, weights[row])
        for group in range(graph.groups):
            if not is_open(work, group):
                continue
            if is_warm:
                start, stop = span_of(graph, work, group)
                mass = 0.0  # q is kept in single precision, so this is not quite 1
                for at in range(start, stop):
                    mass += memory[row, at]
                for at in range(start, stop):
                    work.chances[at] = memory[row, at] / mass
            _project(graph, work, group)
        _multiply_out(graph, values, work)

        for _ in range(sweeps):
            change = 0.0
            for group in range(graph.groups):
                if is_open(work, group):
                    change = max(change, _update(graph, values, work, group))
            if change < within:
                break

        total += weights[row] * (constant + _settle(graph, values, work, weights[row]))
        leave(graph, values, work, row_codes, weights[row])
        for at in range(memory.shape[1]):
            memory[row, at] = work.chances[at]
        if len(members):
            report(graph, work, members, marginals[row])
    return total
