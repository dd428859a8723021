"""What one network assumes to be independent that another does not."""

from typing import NamedTuple

import networkx as nx

from bnlatent.network.network import BayesNet


class Independence(NamedTuple):
    """`nodes` are independent of each other and of `others`, once `given` are known."""

    nodes: tuple[str, ...]
    others: tuple[str, ...]
    given: tuple[str, ...]


def extra_assumptions(smaller: BayesNet, larger: BayesNet, most: int = 10) -> list[Independence]:
    """The local independences of `smaller` that the graph of `larger` does not imply."""
    if smaller.is_dynamic or larger.is_dynamic:
        return []
    siblings: dict[frozenset[str], list[str]] = {}
    for name in smaller.order:
        if not smaller[name].input:
            siblings.setdefault(frozenset(smaller[name].parents), []).append(name)
    graph = larger.graph
    place = {name: position for position, name in enumerate(smaller.order)}
    found: list[Independence] = []
    for given, nodes in siblings.items():
        if set(nodes) <= set(graph) and all(given == set(larger[name].parents) for name in nodes):
            continue
        earlier = smaller.order[: place[nodes[0]]]
        others = tuple(name for name in earlier if name not in given)
        claim = Independence(tuple(nodes), others, smaller[nodes[0]].parents)
        if len(nodes) + len(others) > 1 and not _implied(claim, graph):
            found.append(claim)
        if len(found) == most:
            break
    return found


def _implied(claim: Independence, graph: "nx.DiGraph[str]") -> bool:
    everything = {*claim.nodes, *claim.others}
    return all(name in graph for name in (*everything, *claim.given)) and all(
        nx.is_d_separator(graph, {name}, everything - {name}, set(claim.given))
        for name in claim.nodes
    )
