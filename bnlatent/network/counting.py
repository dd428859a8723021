"""How many numbers a network needs. Counts are exact integers, and no table is allocated."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from bnlatent.network.knowledge import HELD
from bnlatent.network.network import AnyNetwork, BayesNet, require_network
from bnlatent.network.node import Block


class NodeCount(NamedTuple):
    states: int
    parents: str
    arithmetic: str
    parameters: int


@dataclass(frozen=True)
class Count:
    """A network's free parameters. Tied tables count once, under the node that owns them."""

    nodes: dict[str, NodeCount]

    @property
    def total(self) -> int:
        return sum(node.parameters for node in self.nodes.values())

    @property
    def by_node(self) -> pd.DataFrame:
        index = pd.Index(list(self.nodes), name="node")
        frame = pd.DataFrame(list(self.nodes.values()), index, dtype=object)
        fits_64_bits = self.total < 2**63
        return frame.infer_objects() if fits_64_bits else frame

    def __int__(self) -> int:
        return self.total

    def __repr__(self) -> str:
        return f"{self.by_node.to_string(max_rows=60)}\n\n{self.total:,} parameters"


def count(network: AnyNetwork) -> Count:
    """Count a network's free parameters, exactly and without making any table.

    Parameters
    ----------
    network : Network
        It needs states, but no tables.

    Returns
    -------
    Count
        With `total`, and the frame `by_node`. Tied tables count once.

    Examples
    --------
    >>> bl.count(bl.example("heart-hidden")).total
    17
    """
    network = require_network(network)
    return Count({name: count_node(network, name) for name in network})


def cost_of_another(network: BayesNet, name: str) -> int:
    """The parameters that one more node like this one, with the same parents, would add."""
    node = network[name]
    is_tied = node.same_as or len(network.ties.get(name, ())) > 1
    return 0 if is_tied else count_node(network, name).parameters


def count_node(network: BayesNet, name: str) -> NodeCount:
    node = network[name]
    states, parents = (
        len(node.states or ()),
        ", ".join(("previous " if lag else "") + n for n, lag in node.conditions()),
    )
    if node.input or node.same_as:
        return NodeCount(states, parents, "input" if node.input else f"same as {node.same_as}", 0)
    counts = [_count_table(network.block(name, key)) for key in node.keys]
    arithmetic = " + ".join(text for _, text in counts)
    return NodeCount(states, parents, arithmetic, sum(number for number, _ in counts))


def _count_table(block: Block) -> tuple[int, str]:
    parameters, arithmetic = block.family.count(block.shape)
    if not {"fixed", "min", "max", HELD} & set(block.stated):
        return parameters, arithmetic
    free = block.family.count_free(block.knowledge.free)
    return free, arithmetic + (f" − {parameters - free} fixed" if free < parameters else "")
