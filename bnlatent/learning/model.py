"""One EM step, as a pure function of theta. Everything else in learning is wrapped around it."""

import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import SECONDS_PER_TERM, EStep, ExactInference
from bnlatent.factors.components import Component
from bnlatent.factors.graph import FactorGraph
from bnlatent.network.network import Network
from bnlatent.network.node import BlockId
from bnlatent.parameters.space import Space
from bnlatent.support.arrays import Floats


class Iterate(NamedTuple):
    theta: Floats
    log_likelihood: float
    """Of `theta`, as is all that follows."""
    objective: float
    following: Floats
    """Where EM goes next."""
    row_counts: Floats
    """For each cell, the expected weight of the data and the prior behind its row."""
    statistics: dict[BlockId, Floats]
    discount: float
    """The part of the log-likelihood that is owed to a collapse."""
    memory: Any

    @property
    def merit(self) -> float:
        """What steps are ranked by."""
        return self.objective - self.discount

    @property
    def collapsed(self) -> bool:
        return self.discount > 0


class Model:
    """The parameters of some nodes, and the rows that they are learned from."""

    def __init__(
        self,
        network: Network,
        rows: Rows,
        nodes: list[str],
        prune: bool = True,
        prior: float = 0.0,
        is_approximate: bool = False,
    ) -> None:
        self.network, self.rows, self.nodes, self.prior = network, rows, nodes, prior
        graph = FactorGraph(network, rows, nodes, whole_maxima=is_approximate)
        self.layout = graph.layout
        self.space = Space(self.layout, prior, graph.observations)
        graph.use_bases(self.space.bases)
        self.engine: EStep
        self.approximation = None
        if is_approximate:
            from bnlatent.engine.approximate.inference import Approximation, MeanField

            known = np.where(self.space.bounds[1] == 0, 0, self.space.given())
            self.approximation = Approximation(graph, known)
            self.engine = MeanField(self.approximation)
        else:
            self.engine = ExactInference(graph, prune)
            self.engine.require_feasible()
        self.has_tables = any(block.table is not None for block in self.layout.blocks.values())
        self.weight = float(rows.weights.sum())

    @classmethod
    def of(cls, network: Network, rows: Rows, component: Component, prior: float = 0.0) -> "Model":
        """For exact inference on a component, with its equal rows merged."""
        return cls(network, component.rows(network, rows)[0], component.nodes, prior=prior)

    @cached_property
    def mostly_hidden(self) -> list[str]:
        """The nodes that are seldom or never observed, around which local optima arise."""
        discrete = (name for name in self.nodes if not self.network[name].is_numeric)
        return [name for name in discrete if self.rows.seen_share(name) < 0.5]

    @cached_property
    def step_seconds(self) -> float:
        """Roughly what a step costs on one core. It is the same on every machine."""
        fixed = 30e-6 + 150e-6 * len(self.space.estimators)
        return fixed + SECONDS_PER_TERM * self.engine.terms + 30e-9 * self.layout.size

    def like(self, rows: Rows, nodes: list[str]) -> "Model":
        return Model(self.network, rows, nodes, prior=self.prior)

    def with_engine(self, engine: EStep, weight: float | None = None) -> "Model":
        """The same M-step after another E-step, which may be over rows of another total weight."""
        other = copy.copy(self)
        other.engine, other.weight = engine, weight or self.weight
        return other

    def with_bound(self, cell: int, side: int, value: float) -> "Model":
        """With a probability's lower (0) or upper (1) bound at a value."""
        other = copy.copy(self)
        space = other.space = copy.copy(self.space)
        space.bounds, space.rows = space.bounds.copy(), space.rows.copy()
        space.bounds[side, cell] = value
        space.rows[np.searchsorted(space.rows[:, 0], cell, "right") - 1, 2] = 1
        return other

    def iterate_at(self, theta: Floats, memory: Any = None) -> Iterate:
        """An approximate E-step goes on from the `memory` of an earlier step."""
        log_likelihood, counts, statistics, memory = self.engine.expect(theta, memory)
        layout, space = self.layout, self.space
        counts = counts + space.pseudo_counts
        for key in statistics.keys() - space.estimators.keys():
            layout.table(counts, key)[:] += statistics[key]
        following, row_counts = space.maximise(counts, theta)
        objective, discount = log_likelihood + space.log_prior(theta), 0.0
        for key, estimator in space.estimators.items():
            update = estimator.update(layout.table(theta, key), statistics[key])
            layout.table(following, key)[:] = update.table
            layout.table(row_counts, key)[:] = update.row_counts[:, None]
            objective, discount = objective + update.log_prior, discount + update.discount
        return Iterate(
            theta, log_likelihood, objective, following, row_counts, statistics, discount, memory
        )
