"""A network and its rows as variables and factors, which is all that the engine knows of them."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.families.scored import Observations
from bnlatent.inference.leaves import Leaf, Probe
from bnlatent.inference.observing import ScoredLeaf, observations, open_parents
from bnlatent.inference.parameters import Layout
from bnlatent.network.network import Network
from bnlatent.network.node import BlockId, Node
from bnlatent.support.arrays import BLANK, Bools, Ints


@dataclass
class Variable:
    node: str
    states: int
    codes: Ints | None
    """None where no row observes it."""
    stage: int = 0
    """Variables of a lower stage are eliminated first."""
    maximised: bool = False
    next_name: Hashable | None = None
    """The variable that this one becomes in the next step of a sequence."""


@dataclass
class Factor:
    scope: tuple[Hashable, ...]
    head: Hashable | None
    """The variable that it is a distribution over. If nothing depends on that, it sums to 1."""
    cells: Ints | Leaf
    """Positions in theta, with an axis for each variable; or the source of each row's own cells."""
    identity: Hashable = None
    """Equal for factors that have the same cells."""
    gate: Ints | None = None
    """Negative in the rows that the factor takes no part in, and zero in the others."""


class FactorGraph:
    """The factors of some nodes, children before parents."""

    def __init__(
        self, network: Network, rows: Rows, nodes: Iterable[str], probed: Iterable[str] = ()
    ) -> None:
        self.network, self.rows = network, rows
        self.nodes = list(nodes)
        self.layout = Layout(network.blocks(self.nodes))
        self.variables: dict[Hashable, Variable] = {}
        self.factors: list[Factor] = []
        self.observations: dict[BlockId, list[Observations]] = {}
        self._at_first: dict[str, Ints] = {}
        self._probed = {name for name in probed if not network[name].is_numeric}
        self.links = np.zeros(len(rows), np.int32)
        for name in reversed(self.nodes):
            self._add_node(name)

    def variable(self, name: str) -> str:
        if name not in self.variables:
            states = len(self.network.states(name))
            self.variables[name] = Variable(name, states, self.rows.codes.get(name))
        return name

    def _add_node(self, name: str) -> None:
        node, block = self.network[name], self.network.block(name)
        own = [*node.parents, name]
        start, count = self.layout.spans[block.id].start, len(self.factors)
        for number, (keys, cells) in enumerate(block.family.parts(block.shape)):
            scope = tuple(
                self.variable(own[key]) if isinstance(key, int) else self._helper(name, key)
                for key in keys
            )
            positions = np.where(cells < 0, cells, cells + start)
            identity = (block.id, number) if cells.max() >= 0 else (cells.shape, cells.tobytes())
            self.factors.append(Factor(scope, scope[-1], positions, identity))
        if len(self.factors) == count:
            self._add_scored(node, block.id)

    def _helper(self, name: str, key: Hashable) -> Hashable:
        if (name, key) not in self.variables:
            child = self.variables[self.variable(name)]
            if name not in self._at_first and child.codes is not None:
                self._at_first[name] = np.where(child.codes == 0, 0, BLANK).astype(np.int8)
            self.variables[name, key] = Variable(name, child.states, self._at_first.get(name))
        return name, key

    def _add_scored(self, node: Node, block: BlockId) -> None:
        own = () if node.is_numeric else (node.name,)
        active = (
            None
            if self.network.children[node.name] or node.name in self._probed
            else self.rows.seen(node.name)
        )
        active = None if active is None or active.all() else active
        seen = observations(node, self.rows, active)
        self.observations.setdefault(block, []).append(seen)
        scope = tuple(map(self.variable, (*open_parents(node, self.rows), *own)))
        leaf = ScoredLeaf(self.layout, block, seen, len(self.rows), active)
        self.factors.append(Factor(scope, None, leaf))

    def probe(self, name: str, wanted: Bools | None = None) -> Probe:
        """Ask for a node's posterior in some rows; for a numeric node, that of its open parents."""
        node = self.network[name]
        scope = tuple(
            map(self.variable, open_parents(node, self.rows) if node.is_numeric else [name])
        )
        probe = Probe(
            math.prod(self.variables[key].states for key in scope), len(self.rows), wanted
        )
        self.factors.insert(0, Factor(scope, None, probe))
        return probe
