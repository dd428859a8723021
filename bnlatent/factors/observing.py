"""What rows hold for a node whose likelihood is worked out row by row."""

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.factors.leaves import Leaf
from bnlatent.families.likelihood import Observations
from bnlatent.network.node import Block, Node, TableKey
from bnlatent.support.arrays import Bools, Floats


def uses(node: Node, rows: Rows) -> list[tuple[TableKey, Bools | None]]:
    """A node's tables, each with the rows that it applies to, or None for all."""
    if not node.previous:
        return [("table", None)]
    assert rows.first is not None
    return [("initial", rows.first), ("table", ~rows.first)]


def open_conditions(node: Node, key: TableKey, rows: Rows) -> list[tuple[str, int]]:
    return [each for each in node.conditions(key) if not rows.always_seen(each[0])]


def observations(node: Node, key: TableKey, rows: Rows, active: Bools | None) -> Observations:
    chosen, unknown = slice(None) if active is None else active, open_conditions(node, key, rows)
    parents = [
        None if each in unknown else rows.column(*each)[chosen] for each in node.conditions(key)
    ]
    values = rows.numbers.get(node.name, np.zeros((len(rows), 0)))[chosen]
    extras = rows.extras[node.name][chosen] if node.name in rows.extras else None
    return Observations(np.array(rows.weights[chosen]), parents, values, extras)


class LikelihoodLeaf(Leaf):
    """`span` is where the block's table lies in theta."""

    def __init__(
        self, block: Block, span: slice, seen: Observations, weights: Floats, active: Bools | None
    ) -> None:
        own_states = max(len(block.shape.states), 1)
        super().__init__(seen.open_settings(block.shape) * own_states, weights, active)
        self.block, self._span, self._dimensions = block.id, span, block.dimensions
        self.likelihood = block.family.likelihood(block.shape, seen)
        self.cost = self.likelihood.cost

    def write_logs(self, theta: Floats, places: slice, cells: Floats) -> None:
        self.likelihood.write_logs(theta[self._span].reshape(self._dimensions), places, cells)

    def collect(self, theta: Floats, places: slice, flows: Floats) -> Floats:
        return self.likelihood.gather(theta[self._span].reshape(self._dimensions), places, flows)
