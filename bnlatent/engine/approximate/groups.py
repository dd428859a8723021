"""Gathers variables into groups, which the approximations take jointly and so exactly.

A zero that involves two unobserved groups would pin a mean field and could trap a chain. So the
variables around a zero go into one group, and where that would be too large the node is refused.
"""

import math
from collections.abc import Hashable, Iterable

import numpy as np
from networkx.utils import UnionFind

from bnlatent.factors.graph import Factor, FactorGraph
from bnlatent.factors.leaves import Leaf
from bnlatent.support.arrays import BLANK, Bools, Floats, Ints
from bnlatent.support.errors import BnlatentError

# A sweep visits every state that a row allows a group, so these trade accuracy against time.
_MOST_FORCED_STATES = 4096  # around a zero, where the only other course is to refuse
_MOST_STATES = 512  # in a row that observes none of the group
_MOST_USUAL_STATES = 16  # in a typical row: four binary nodes, at twice their states taken apart
_NEARLY_ZERO = 1e-4  # a chain would need thousands of sweeps to cross such a cell
_NEARLY_ZERO_ALLOWANCE = 4  # so a group around one may usually have this many times the states


def groups_of(
    graph: FactorGraph, codes: dict[Hashable, Ints], known: Floats
) -> list[list[Hashable]]:
    """The groups. `known` holds the tables as far as they are known, and NaN elsewhere."""
    is_open = {key: codes[key] == BLANK for key in graph.variables}
    shares = {key: float(rows.mean()) for key, rows in is_open.items()}
    # The kernels take a maximum's child and causes to be alone in their groups.
    apart = {n for each in graph.maxima for n in graph.network[each.node].around}
    joined = UnionFind(graph.variables)
    members = {key: [key] for key in graph.variables}

    def join(keys: Iterable[Hashable], most: float, most_usual: float) -> bool:
        """Merge these variables' groups, if the limits allow. Returns whether they are one."""
        roots = list(dict.fromkeys(joined[key] for key in keys))
        group = [key for root in roots for key in members[root]]
        sizes = [graph.variables[key].states for key in group]
        if len(roots) < 2:
            return True
        if math.prod(sizes) > most or not apart.isdisjoint(group):
            return False
        usual = math.prod(1 + (n - 1) * shares[k] for n, k in zip(sizes, group, strict=True))
        if usual > most_usual:
            return False
        joined.union(*roots)
        members[joined[roots[0]]] = group
        return True

    # Zeros have the first claim, then near zeros, then the pairs most often unobserved together.
    coupled = [(f, keys) for f in graph.factors if len(keys := _open_together(f, is_open)) > 1]
    least = [_least(factor, known) for factor, _ in coupled]
    for (factor, keys), value in zip(coupled, least, strict=True):
        if value == 0 and not join(keys, _MOST_FORCED_STATES, math.inf):
            raise _zero_error(str(factor.head))
    for (_, keys), value in zip(coupled, least, strict=True):
        if value < _NEARLY_ZERO:
            join(keys, _MOST_STATES, _NEARLY_ZERO_ALLOWANCE * _MOST_USUAL_STATES)
    pairs = [(keys[-1], key) for _, keys in reversed(coupled) for key in keys[:-1]]
    for pair in sorted(pairs, key=lambda pair: -shares[pair[0]] * shares[pair[1]]):
        join(pair, _MOST_STATES, _MOST_USUAL_STATES)

    # A maximum cannot be grouped, so one with zeros among unobserved nodes is refused.
    with_constants = np.append(known, [0, 1])
    for node, causes in graph.maxima:
        tables = [with_constants[cells] for cells in causes]
        leak = tables[0]
        is_sure = (leak == 0).any() or any((table[:, 0] == 0).any() for table in tables)
        if is_sure and (is_open[node] & _any_open(graph.network[node].parents, is_open)).any():
            raise _zero_error(node)
    order = [key for key in graph.network.order if key in graph.variables]
    return [members[root] for root in dict.fromkeys(joined[key] for key in order)]


def _any_open(keys: Iterable[Hashable], is_open: dict[Hashable, Bools]) -> Bools:
    return np.asarray(np.any([is_open[key] for key in keys], axis=0))


def _open_together(factor: Factor, is_open: dict[Hashable, Bools]) -> list[Hashable]:
    """The variables of a factor that some row leaves unobserved along with another."""
    several = sum(is_open[key].astype(np.int16) for key in factor.scope) > 1
    return [key for key in factor.scope if (is_open[key] & several).any()]


def _least(factor: Factor, known: Floats) -> float:
    """The smallest of a factor's cells that are known."""
    if isinstance(factor.cells, Leaf):
        return 1.0
    return float(np.fmin.reduce(known[factor.cells], axis=None, initial=1.0))


def _zero_error(node: str) -> BnlatentError:
    return BnlatentError(
        f"Node {node!r} has zeros in its table that bind too many unobserved nodes together, which "
        "would trap a Gibbs chain or a mean field. Put a small number such as 0.001 in their "
        "place, fit with a prior, or use the exact method."
    )
