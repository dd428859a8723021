"""A network and its rows as variables and factors, which is all that the engine knows of them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.inference.leaves import Leaf, Probe
from bnlatent.inference.parameters import Layout
from bnlatent.network.network import Network
from bnlatent.support.arrays import Bools, Ints

ZERO, ONE = -2, -1
"""Where factors find these constants, which the engine keeps after theta."""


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

    def __init__(self, network: Network, rows: Rows, nodes: Iterable[str]) -> None:
        self.network, self.rows = network, rows
        self.nodes = list(nodes)
        self.layout = Layout(network.blocks(self.nodes))
        self.variables: dict[Hashable, Variable] = {}
        self.factors: list[Factor] = []
        self.links = np.zeros(len(rows), np.int32)
        for name in reversed(self.nodes):
            self._add_node(name)

    def variable(self, name: str) -> str:
        if name not in self.variables:
            states = len(self.network.states(name))
            self.variables[name] = Variable(name, states, self.rows.codes.get(name))
        return name

    def _add_node(self, name: str) -> None:
        block = self.network.block(name)
        scope = tuple(map(self.variable, (*self.network[name].parents, name)))
        span = self.layout.spans[block.id]
        cells = np.arange(span.start, span.stop).reshape([self.variables[v].states for v in scope])
        self.factors.append(Factor(scope, name, cells, block.id))

    def probe(self, name: str, wanted: Bools | None = None) -> Probe:
        """Ask for a node's posterior in some rows."""
        probe = Probe(self.variables[self.variable(name)].states, len(self.rows), wanted)
        self.factors.insert(0, Factor((name,), None, probe))
        return probe
