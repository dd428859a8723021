"""One EM step, as a pure function of theta. Everything else in learning is wrapped around it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.inference.engine import Engine
from bnlatent.inference.factors import FactorGraph
from bnlatent.learning import simplex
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
    """For each cell, the expected weight of the data behind its row."""


class Model:
    """The parameters of some nodes, and the rows that they are learned from."""

    def __init__(
        self, network: Network, rows: Rows, nodes: list[str], prune: bool = True, prior: float = 0.0
    ) -> None:
        self.prior = prior
        self.network, self.rows, self.nodes = network, rows, nodes
        self.engine = Engine(FactorGraph(network, rows, nodes), prune)
        self.layout = self.engine.layout
        self.weight = float(rows.weights.sum())
        starts = [
            np.arange(span.start, span.stop, self.layout.dimensions[key][1])
            for key, span in self.layout.spans.items()
        ]
        edges = np.append(np.concatenate(starts), self.layout.size)
        self.edges = np.column_stack([edges[:-1], edges[1:]])

    @cached_property
    def elusive(self) -> list[str]:
        """The nodes that are seldom or never observed, around which local optima arise."""
        return [name for name in self.nodes if self.rows.seen_share(name) < 0.5]

    @cached_property
    def step_seconds(self) -> float:
        """Roughly what a step costs on one core. It is the same on every machine."""
        return 30e-6 + 0.7e-9 * self.engine.terms + 30e-9 * self.layout.size

    def like(self, rows: Rows, nodes: list[str]) -> "Model":
        return Model(self.network, rows, nodes, prior=self.prior)

    def step(self, theta: Floats) -> Step:
        log_likelihood, counts, _ = self.engine.expect(theta)
        following, reach = np.empty_like(theta), np.empty_like(theta)
        simplex.maximise(counts + self.prior, self.edges, theta, following, reach)
        with np.errstate(divide="ignore"):
            log_prior = self.prior * float(np.log(theta).sum()) if self.prior else 0.0
        return Step(theta, log_likelihood, log_likelihood + log_prior, following, reach)

    def normalised(self, weights: Floats) -> Floats:
        """The nearest valid theta to some positive numbers."""
        theta = np.empty_like(weights)
        simplex.maximise(weights, self.edges, weights, theta, np.empty_like(weights))
        return theta

    def softened(self, theta: Floats, share: float) -> Floats:
        """Theta moved some of the way towards uniform rows."""
        return theta + share * (self.normalised(np.ones_like(theta)) - theta)

    def random(self, rng: np.random.Generator) -> Floats:
        return self.normalised(rng.standard_gamma(2.0, self.layout.size))

    def given(self) -> dict[BlockId, Floats]:
        blocks = self.layout.blocks
        return {key: block.table for key, block in blocks.items() if block.table is not None}

    def with_given(self, theta: Floats) -> Floats:
        """Theta with the network's own tables wherever it has any."""
        theta = theta.copy()
        for key, table in self.given().items():
            self.layout.table(theta, key)[:] = table
        return theta
