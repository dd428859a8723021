"""A network and its rows as variables and factors, which is all that the engine knows of them.

In a sequence each row is a step. A node in `previous` then has a second variable for its value in
the step before, and is eliminated last, so that what is known of it can be carried on.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.engine.exact.planner import CONTINUES, GOES_ON
from bnlatent.factors.leaves import Leaf, Probe
from bnlatent.factors.observing import LikelihoodLeaf, observations, open_conditions, uses
from bnlatent.families.likelihood import Observations
from bnlatent.network.network import Network
from bnlatent.network.node import BlockId, Node, TableKey
from bnlatent.parameters.layout import Layout
from bnlatent.support.arrays import BLANK, Bools, Floats, Ints


@dataclass
class Variable:
    node: str
    states: int
    codes: Ints | None
    """None where no row observes it."""
    maximised: bool = False
    next_name: Hashable | None = None
    """The variable that this one becomes in the next step of a sequence."""

    @property
    def stage(self) -> int:
        """Variables of a lower stage are eliminated first."""
        return 2 if self.next_name else int(self.maximised)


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


class Maximum(NamedTuple):
    """A node that takes the highest of its parents' effects, kept whole."""

    node: str
    causes: list[Ints]
    """The family's `causes`, as positions in theta."""


class FactorGraph:
    """The factors of some nodes, children before parents.

    With `filtered`, each step is taken twice: as if its sequence ended there, and then to go on.
    With `whole_maxima`, such nodes are listed apart and have no factors.
    """

    def __init__(
        self,
        network: Network,
        rows: Rows,
        nodes: Iterable[str],
        probed: Iterable[str] = (),
        filtered: bool = False,
        whole_maxima: bool = False,
    ) -> None:
        self.maxima: list[Maximum] = []
        self._keeps_maxima = whole_maxima
        self.network, self.nodes = network, list(nodes)
        self.layout = Layout(network.blocks(self.nodes))
        self.variables: dict[Hashable, Variable] = {}
        self.factors: list[Factor] = []
        self.observations: dict[BlockId, list[Observations]] = {}
        self._at_first: dict[str, Ints] = {}
        carried = {name for each in self.nodes for name in network[each].previous}
        self._kept = carried | {name for name in probed if not network[name].is_numeric}
        self.rows, self.links = rows.with_previous(carried), np.zeros(len(rows), np.int32)
        if carried and rows.first is not None:
            self.links += CONTINUES * ~rows.first + GOES_ON * ~np.roll(rows.first, -1)
        self._repeats = 2 if filtered and carried else 1
        if self._repeats == 2:
            self.rows, self.links = (
                self.rows.take(np.arange(len(rows)).repeat(2)),
                self.links.repeat(2),
            )
            self.links[::2] &= ~GOES_ON
        for name in reversed(self.nodes):
            for key, active in uses(network[name], self.rows):
                self._add(network[name], key, active)

    def variable(self, name: str, lag: int = 0) -> Hashable:
        key = (name, lag) if lag else name
        if key not in self.variables:
            states = len(self.network.states(name))
            self.variables[key] = Variable(name, states, self.rows.column(name, lag))
            if lag:
                self.variables[self.variable(name)].next_name = key
        return key

    def _add(self, node: Node, key: TableKey, active: Bools | None) -> None:
        block, own = self.network.block(node.name, key), [*node.conditions(key), (node.name, 0)]
        start, count = self.layout.spans[block.id].start, len(self.factors)
        if self._keeps_maxima and (causes := block.family.causes(block.shape)):
            for each in own:
                self.variable(*each)
            placed = [np.where(cells < 0, cells, cells + start) for cells in causes]
            self.maxima.append(Maximum(node.name, placed))
            return
        gate = None if active is None else active.astype(np.int8) - 1
        for number, (keys, cells) in enumerate(block.family.parts(block.shape)):
            scope = tuple(
                self.variable(*own[each])
                if isinstance(each, int)
                else self._helper(node.name, each)
                for each in keys
            )
            positions = np.where(cells < 0, cells, cells + start)
            identity = (block.id, number) if cells.max() >= 0 else (cells.shape, cells.tobytes())
            self.factors.append(Factor(scope, scope[-1], positions, identity, gate))
        if len(self.factors) == count:
            self._add_scored(node, block.id, active)

    def _helper(self, name: str, key: Hashable) -> Hashable:
        if (name, key) not in self.variables:
            child = self.variables[self.variable(name)]
            if name not in self._at_first and child.codes is not None:
                lowest = self.network[name].family.lowest_state(self.network.shape(name))
                self._at_first[name] = np.where(child.codes == lowest, 0, BLANK).astype(np.int8)
            self.variables[name, key] = Variable(name, child.states, self._at_first.get(name))
        return name, key

    def _add_scored(self, node: Node, block: BlockId, active: Bools | None) -> None:
        if not self.network.children[node.name] and node.name not in self._kept:
            active = self.rows.seen(node.name) & (True if active is None else active)
        active = None if active is None or active.all() else active
        seen = observations(node, block[1], self.rows, active)
        self.observations.setdefault(block, []).append(seen)
        own = [
            *open_conditions(node, block[1], self.rows),
            *[(node.name, 0)] * (not node.is_numeric),
        ]
        leaf = LikelihoodLeaf(self.layout, block, seen, len(self.rows), active)
        self.factors.append(Factor(tuple(self.variable(*each) for each in own), None, leaf))

    def use_bases(self, bases: Mapping[BlockId, Floats]) -> None:
        """Have statistics gathered in the bases that their estimators work in."""
        for factor in self.factors:
            if isinstance(factor.cells, LikelihoodLeaf):
                factor.cells.likelihood.basis = bases.get(factor.cells.block)

    def probe(self, name: str, wanted: Bools) -> Probe:
        """Ask for a node's posterior in some rows; for a numeric node, that of its open parents."""
        node = self.network[name]
        own = open_conditions(node, "table", self.rows) if node.is_numeric else [(name, 0)]
        scope, active = tuple(self.variable(*each) for each in own), np.zeros(len(self.rows), bool)
        active[:: self._repeats] = wanted
        probe = Probe(math.prod(self.variables[key].states for key in scope), len(active), active)
        self.factors.insert(0, Factor(scope, None, probe))
        return probe

    def maximise(self, names: Iterable[str]) -> None:
        """Take the best states of these nodes, and of any that is carried, in place of a sum."""
        chosen = set(names) | {each.node for each in self.variables.values() if each.next_name}
        for key in (key for name in chosen for key in (name, (name, 1)) if key in self.variables):
            self.variables[key].maximised = True
