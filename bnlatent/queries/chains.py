"""Draws the nodes that carry a sequence forward, which must be done one step after another."""

from typing import Any

import numpy as np

from bnlatent.families.likelihood import Observations
from bnlatent.network.network import Network
from bnlatent.network.node import TableKey
from bnlatent.support.arrays import Bools, Floats, Ints, code_type
from bnlatent.support.compiled import kernel


def chain_nodes(network: Network) -> list[str]:
    carried = [name for node in network.declared() for name in node.previous]
    return [name for name in network.ancestors(carried) if not network[name].input]


def draw_chains(
    network: Network, inputs: dict[str, Any], first: Bools, rng: np.random.Generator
) -> dict[str, Ints]:
    nodes = chain_nodes(network)
    if not nodes:
        return {}
    known = [name for name in inputs if not network[name].is_numeric]
    lines = {name: line for line, name in enumerate([*nodes, *known])}
    codes = np.zeros((len(lines), len(first)), np.int32)
    for name in known:
        codes[lines[name]] = inputs[name]
    tables, recipes, terms, size = [], [], [(0, 0, 0)], 0
    for name in nodes:
        node = network[name]
        for key in (node.keys * 2)[:2]:
            table, stride = _chances(network, name, key, inputs, len(first)), 1
            begun = len(terms)
            for parent, lag in reversed(node.conditions(key)):
                if parent in lines:
                    terms.append((lines[parent], lag, stride))
                    stride *= len(network.states(parent))
            by_row = stride if len(table) > stride else 0
            recipes.append((size, table.shape[1], by_row, begun, len(terms)))
            totals = table.cumsum(axis=1)
            tables.append((totals / totals[:, -1:]).ravel())
            size += table.size
    uniform = rng.random((len(first), len(nodes)))
    _walk(np.concatenate(tables), np.array(recipes), np.array(terms), first, uniform, codes)
    return {n: codes[lines[n]].astype(code_type(len(network.states(n)))) for n in nodes}


def _chances(network: Network, name: str, key: TableKey, inputs: dict[str, Any], n: int) -> Floats:
    """A row for each setting of the discrete parents; with numeric ones, that for each step."""
    node, shape = network[name], network.shape(name, key)
    if all(shape.parent_sizes):
        return network.as_categorical(name, key)
    parents = [
        np.roll(inputs[parent].ravel(), lag) if network[parent].is_numeric else None
        for parent, lag in node.conditions(key)
    ]
    seen = Observations(np.ones(n), parents, np.zeros((n, 0)), None)
    logs = np.empty((n, seen.open_settings(shape) * len(shape.states)))
    node.family.likelihood(shape, seen).write_logs(network.values(name, key), slice(None), logs)
    return np.exp(logs).reshape(-1, len(shape.states))


@kernel
def _walk(
    totals: Floats, recipes: Ints, terms: Ints, first: Bools, uniform: Floats, codes: Ints
) -> None:
    """A node has a recipe for first steps and one for the others: where its table lies, its
    states, its table rows for each step, and its span of (line, lag, stride) terms."""
    for step in range(len(first)):
        for node in range(uniform.shape[1]):
            recipe = recipes[2 * node + (not first[step])]
            row = step * recipe[2]
            for term in range(recipe[3], recipe[4]):
                row += codes[terms[term, 0], step - terms[term, 1]] * terms[term, 2]
            state, start = 0, recipe[0] + row * recipe[1]
            while totals[start + state] <= uniform[step, node]:
                state += 1
            codes[node, step] = state
