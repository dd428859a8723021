"""The states of hidden nodes can be renamed without changing the likelihood. This says how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from networkx.utils import UnionFind

from bnlatent.inference.parameters import Layout
from bnlatent.network.network import Network
from bnlatent.network.node import Block
from bnlatent.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class StateGroup:
    """Nodes whose states stand or fall together, since ties make them index the same tables."""

    nodes: tuple[str, ...]
    states: tuple[str, ...]
    layout: Layout
    own: tuple[Block, ...]
    """Blocks whose columns are these states."""
    children: tuple[tuple[Block, int], ...]
    """Blocks whose rows depend on these states, each with the parent's position."""

    @property
    def blocks(self) -> list[Block]:
        return list({b.id: b for b in (*self.own, *(b for b, _ in self.children))}.values())

    def by_state(self, theta: Floats, block: Block, axis: int) -> Floats:
        """A child's table as a view with axes (state, earlier parents, later parents, column)."""
        sizes = block.shape.parent_sizes
        table = self.layout.table(theta, block.id)
        before = int(np.prod(sizes[:axis]))
        return table.reshape(before, sizes[axis], -1, table.shape[1]).swapaxes(0, 1)

    def sizes(self, reach: Floats) -> Floats:
        """How much data is in each state, as its children see it."""
        tables = (self.by_state(reach, *child) for child in self.children)
        return np.asarray(sum(table[..., 0].sum((1, 2)) for table in tables))

    def tables(self, theta: Floats) -> Iterator[Floats]:
        """Views of all the tables concerned, with the state as their first axis."""
        yield from (self.by_state(theta, *child) for child in self.children)
        yield from (self.layout.table(theta, block.id).T for block in self.own)

    def permuted(self, theta: Floats, sources: Sequence[int] | Ints) -> Floats:
        """Theta in which state i is what state sources[i] was."""
        theta = theta.copy()
        for table in self.tables(theta):
            table[:] = table[np.asarray(sources)]
        return theta


def state_groups(network: Network, layout: Layout, nodes: Sequence[str]) -> list[StateGroup]:
    """The groups that consist of these nodes alone, children before parents."""
    alike = UnionFind(nodes)
    for block in layout.blocks.values():
        for member in block.members[1:]:
            ours, theirs = (block.owner, *network[block.owner].parents), network[member].parents
            for pair in zip(ours, (member, *theirs), strict=True):
                alike.union(*pair)
    own: dict[str, list[Block]] = {}
    children: dict[str, list[tuple[Block, int]]] = {}
    for block in layout.blocks.values():
        own.setdefault(alike[block.owner], []).append(block)
        for axis, parent in enumerate(network[block.owner].parents):
            children.setdefault(alike[parent], []).append((block, axis))
    place = {name: position for position, name in enumerate(nodes)}
    groups = sorted(
        (
            sorted(names, key=place.__getitem__)
            for names in alike.to_sets()
            if names <= place.keys()
        ),
        key=lambda names: -place[names[-1]],
    )
    return [
        StateGroup(
            tuple(names),
            network.states(names[0]),
            layout,
            tuple(own[alike[names[0]]]),
            tuple(children[alike[names[0]]]),
        )
        for names in groups
        if alike[names[0]] in children and len(network.states(names[0])) > 1
    ]
