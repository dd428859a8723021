"""One EM step, as a pure function of theta. Everything else in learning is wrapped around it."""

from functools import cached_property
from typing import NamedTuple

from bnlatent.data.rows import Rows
from bnlatent.inference.engine import Engine, Expectation
from bnlatent.inference.factors import FactorGraph
from bnlatent.learning.space import Space
from bnlatent.network.network import Network
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Floats


class Step(NamedTuple):
    theta: Floats
    log_likelihood: float
    """Of `theta`, as is all that follows."""
    objective: float
    following: Floats
    """Where EM goes next."""
    reach: Floats
    """For each cell, the expected weight of the data and the prior behind its row."""
    statistics: dict[BlockId, Floats]
    collapsed: int


class Model:
    """The parameters of some nodes, and the rows that they are learned from."""

    def __init__(
        self, network: Network, rows: Rows, nodes: list[str], prune: bool = True, prior: float = 0.0
    ) -> None:
        self.network, self.rows, self.nodes, self.prior = network, rows, nodes, prior
        graph = FactorGraph(network, rows, nodes)
        self.engine = Engine(graph, prune)
        self.layout = graph.layout
        self.space = Space(self.layout, prior, graph.observations)
        self.has_tables = any(block.table is not None for block in self.layout.blocks.values())
        self.weight = float(rows.weights.sum())

    @cached_property
    def elusive(self) -> list[str]:
        """The nodes that are seldom or never observed, around which local optima arise."""
        discrete = (name for name in self.nodes if not self.network[name].is_numeric)
        return [name for name in discrete if self.rows.seen_share(name) < 0.5]

    @cached_property
    def step_seconds(self) -> float:
        """Roughly what a step costs on one core. It is the same on every machine."""
        fixed = 30e-6 + 150e-6 * len(self.space.estimators)
        return fixed + 0.7e-9 * self.engine.terms + 30e-9 * self.layout.size

    def like(self, rows: Rows, nodes: list[str]) -> "Model":
        return Model(self.network, rows, nodes, prior=self.prior)

    def step(self, theta: Floats) -> Step:
        return self.maximised(theta, self.engine.expect(theta))

    def maximised(self, theta: Floats, expectation: Expectation) -> Step:
        log_likelihood, counts, statistics = expectation
        layout, space = self.layout, self.space
        counts = counts + space.pseudo_counts
        for key in statistics.keys() - space.estimators.keys():
            layout.table(counts, key)[:] += statistics[key]
        following, reach = space.maximise(counts, theta)
        objective, collapsed = log_likelihood + space.log_prior(theta), 0
        for key, estimator in space.estimators.items():
            update = estimator.update(layout.table(theta, key), statistics[key])
            layout.table(following, key)[:] = update.table
            layout.table(reach, key)[:] = update.reach[:, None]
            objective, collapsed = objective + update.log_prior, collapsed + update.collapsed
        return Step(theta, log_likelihood, objective, following, reach, statistics, collapsed)
