"""One EM iteration, as a pure function of theta. All else in learning is wrapped around it."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.engine.inference import Inference
from bnlatent.factors.components import Component
from bnlatent.factors.graph import FactorGraph
from bnlatent.factors.questions import Subject
from bnlatent.network.network import BayesNet
from bnlatent.parameters.layout import Layout
from bnlatent.parameters.space import Space, Statistics
from bnlatent.support.arrays import Floats

_USUAL_WEIGHT = 100  # thresholds in cases or log units are set for data of at least this size
_THREADED_WORK = 215_000  # of an iteration; below it, threads mostly wait for the interpreter


class Iterate(NamedTuple):
    theta: Floats
    log_likelihood: float
    """Of `theta`, as is all that follows."""
    objective: float
    """With the log of the prior."""
    following: Floats
    """Where EM goes next."""
    row_counts: Floats
    """For each cell, the expected weight of the data and the pseudo-counts behind its row."""
    statistics: Statistics
    discount: float
    """The part of the log-likelihood that is owed to a collapse."""
    warm_start: Any
    """What an approximate E-step would go on from."""

    @property
    def merit(self) -> float:
        """What iterates are ranked by."""
        return self.objective - self.discount

    @property
    def collapsed(self) -> bool:
        return self.discount > 0


class Model:
    """The parameters of some nodes, and the inference on the rows that they are learned from.

    The inference and its graph may have been made for another network of the same structure.
    """

    def __init__(
        self, network: BayesNet, inference: Inference, graph: FactorGraph, prior: float
    ) -> None:
        self.network, self.inference, self.prior = network, inference, prior
        self.rows, self.nodes = graph.rows, graph.nodes
        self.layout = Layout(network.blocks(self.nodes))
        self.space = Space(self.layout, prior, graph.observations)
        graph.use_bases(self.space.bases)
        self.has_tables = any(block.table is not None for block in self.layout.blocks.values())
        self.weight = float(self.rows.weights.sum())

    @classmethod
    def exact(cls, network: BayesNet, inference: ExactInference, prior: float = 0.0) -> "Model":
        model = cls(network, inference, inference.graph, prior)
        inference.require_feasible()
        return model

    @classmethod
    def approximate(cls, subject: Subject, prior: float) -> "Model":
        """By mean field."""
        from bnlatent.engine.approximate.inference import MeanField  # its kernels are slow to load

        inference = MeanField(subject)
        model = cls(subject.network, inference, inference.graph, prior)
        inference.known = np.where(model.space.upper == 0, 0, model.space.given())
        return model

    @classmethod
    def of(cls, network: BayesNet, rows: Rows, component: Component, prior: float = 0.0) -> "Model":
        """For exact inference on a component, with its equal rows merged."""
        merged, _ = component.rows(network, rows)
        return cls.exact(network, ExactInference(Subject(network, merged, component.nodes)), prior)

    @cached_property
    def mostly_hidden(self) -> list[str]:
        """The nodes that are seldom or never observed, around which local optima arise."""
        discrete = (name for name in self.nodes if not self.network[name].holds_numbers)
        return [name for name in discrete if self.rows.seen_share(name) < 0.5]

    @property
    def is_exact(self) -> bool:
        return isinstance(self.inference, ExactInference)

    @cached_property
    def work(self) -> int:
        """Roughly how many multiplications an iteration is worth, on any machine."""
        return self.inference.work + self.space.work

    @property
    def is_worth_threads(self) -> bool:
        return self.work > _THREADED_WORK

    @property
    def unit(self) -> float:
        """What one case weighs: weights that add up to little shrink every difference with them."""
        return min(1.0, self.weight / _USUAL_WEIGHT)

    def with_inference(self, inference: Inference, weight: float | None = None) -> "Model":
        """The same M-step after another E-step, which may be over rows of another total weight."""
        other = copy.copy(self)
        other.inference, other.weight = inference, weight or self.weight
        other.__dict__.pop("work", None)  # the cached one is of the old inference
        return other

    def with_space(self, space: Space) -> "Model":
        other = copy.copy(self)
        other.space = space
        return other

    def reweighted(self, weights: Floats) -> "Model":
        """The same rows under other weights, without planning them again."""
        assert isinstance(self.inference, ExactInference)
        other = self.with_inference(self.inference.reweighted(weights), float(weights.sum()))
        other.rows = replace(self.rows, weights=weights)
        return other

    def iterate_at(self, theta: Floats, warm_start: Any = None) -> Iterate:
        found, space = self.inference.expect(theta, warm_start), self.space
        statistics = space.statistics(found.counts, found.statistics)
        update = space.update(theta, statistics)
        return Iterate(
            theta=theta,
            log_likelihood=found.log_likelihood,
            objective=found.log_likelihood + space.log_prior(theta),
            following=update.table,
            row_counts=update.row_counts,
            statistics=statistics,
            discount=update.discount,
            warm_start=found.warm_start,
        )

    def fisher_product(self, iterate: Iterate, move: Floats, undo: bool = False) -> Floats:
        """The gradient for which EM would make a move in coordinates; or the reverse."""
        return self.space.fisher_product(
            iterate.theta, iterate.statistics, iterate.row_counts, move, undo
        )
