"""What rows hold for a node whose family scores them, and the leaf that does so for the engine."""

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.engine.exact.sweeps import LOG_TINY
from bnlatent.factors.leaves import Leaf
from bnlatent.families.likelihood import Likelihood, Observations
from bnlatent.network.node import BlockId, Node, TableKey
from bnlatent.parameters.layout import Layout
from bnlatent.support.arrays import Bools, Floats
from bnlatent.support.compiled import kernel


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
    def __init__(
        self, layout: Layout, block: BlockId, seen: Observations, rows: int, active: Bools | None
    ) -> None:
        family, shape = layout.blocks[block].family, layout.blocks[block].shape
        super().__init__(seen.open_settings(shape) * max(len(shape.states), 1), rows, active)
        self.block, self.seen, self._layout = block, seen, layout
        self.likelihood: Likelihood = family.likelihood(shape, seen)
        self.cost = self.likelihood.cost

    def fill(self, theta: Floats, slots: slice, cells: Floats, as_logs: bool) -> float:
        self.likelihood.write_logs(self._layout.table(theta, self.block), slots, cells)
        if as_logs:
            return 0.0
        taken_out = _lower_to_zero(cells, self.seen.weights[slots])
        np.exp(cells, out=cells)
        return taken_out

    def collect(self, theta: Floats, slots: slice, flows: Floats) -> Floats:
        return self.likelihood.gather(self._layout.table(theta, self.block), slots, flows)


@kernel
def _lower_to_zero(logs: Floats, weights: Floats) -> float:
    """Subtract each row's largest, and floor the rest. Returns the weighted total taken out."""
    taken_out = 0.0
    for row in range(len(weights)):
        largest = -1e300
        for cell in range(logs.shape[1]):
            largest = max(largest, logs[row, cell])
        for cell in range(logs.shape[1]):
            logs[row, cell] = max(logs[row, cell] - largest, LOG_TINY)
        taken_out += weights[row] * largest
    return taken_out
