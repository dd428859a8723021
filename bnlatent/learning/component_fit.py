"""The fit of one component: a search, a last climb where that needs other inference, and names."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnlatent.engine.choosing import Plans
from bnlatent.engine.inference import Inference
from bnlatent.factors.components import Component
from bnlatent.factors.questions import Subject
from bnlatent.families.estimator import UNREACHED
from bnlatent.learning import findings, zeros
from bnlatent.learning.labels.naming import Rule, labelled
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Iterate, Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.options import FitOptions
from bnlatent.learning.run import Run
from bnlatent.learning.search.policy import SearchPolicy
from bnlatent.learning.search.strategy import first_start, search
from bnlatent.learning.stochastic import stochastic_em
from bnlatent.network.network import BayesNet
from bnlatent.support.arrays import Floats
from bnlatent.support.findings import Finding
from bnlatent.support.random import generator

if TYPE_CHECKING:
    from bnlatent.data.partitions import Partitions
    from bnlatent.engine.approximate.inference import MeanField

_APPROXIMATE_TOL = 1e-7  # for each node; q itself is no more exact than that
_SOFTENING = 1e-3  # of what a sample gave: a zero would stay, though other rows speak against it
_CHAIN_SOFTENING = 0.05  # mean field is too sure, and chains cannot cross a near-zero
_NO_LOSS = 1e-6  # log units that are rounding
_ROUNDING = 1e-9  # the same as a share of the objective


class Job(NamedTuple):
    """What all the components of a fit share."""

    plans: Plans
    options: FitOptions
    monitor: Monitor
    policy: SearchPolicy
    whole: "Partitions | None"
    """If the rows of `plans` are only a sample, all of the data."""


class Climb(NamedTuple):
    iterate: Iterate
    history: list[float]
    converged: bool
    tries: int = 1
    hits: int = 1
    histories: list[list[float]] | None = None
    """Of every run of a search."""


class Fitted(NamedTuple):
    model: Model
    climb: Climb
    labels: dict[str, Rule]
    findings: list[Finding]


class ComponentFit:
    def __init__(self, network: BayesNet, component: Component, number: int, job: Job) -> None:
        self._component, self._job, self._monitor = component, job, job.monitor
        self._options = options = _suited(job.options, component)
        self._rng = generator(options.seed, number)
        if options.is_exact:
            inference, _ = job.plans.of(network, component, prune=options.accelerate)
            model = Model.exact(network, inference, options.prior)
        else:
            merged, _ = component.rows(network, job.plans.rows)
            model = Model.approximate(Subject(network, merged, component.nodes), options.prior)
        self._model = model
        self._groups = state_groups(network, model.layout, component.hidden)
        self._resumed = job.monitor.checkpoint.resumed(model) if job.monitor.checkpoint else None
        self._is_one_run = options.starts == 1

    def result(self) -> Fitted:
        last = self._last_model()
        climb = self._searched(is_watched=True) if last is None else self._climbed(last)
        # What follows compares values, which chains do not give.
        model = self._model if last is None or last.inference.is_random else last
        if climb.iterate.log_likelihood == -np.inf:
            return Fitted(model, climb, {}, [])
        iterate, labels = self._named(model, climb.iterate)
        iterate = _without_guesses(model, iterate)
        theta = zeros.without_new_zeros(model.space, iterate.theta)
        iterate = iterate._replace(theta=theta, warm_start=None)
        found = [
            *findings.of_start(model, self._groups, self._is_one_run),
            *findings.of_result(model, iterate, self._groups),
        ]
        if last is not None and last.inference.is_random:
            found += findings.of_chains(model, theta, self._component.hidden)
        return Fitted(model, climb._replace(iterate=iterate), labels, found)

    def _last_model(self) -> Model | None:
        """With the inference that the search only stands in for, if there is one.

        All the partitions are too slow to search on, and chains give no value to compare runs by.
        """
        inference: Inference
        if whole := self._job.whole:
            from bnlatent.engine.partitioned import PartitionedInference  # Dask is optional

            prune, bases = self._options.accelerate, self._model.space.bases
            inference = PartitionedInference(whole, self._component, prune, bases)
            return self._model.with_inference(inference, whole.weight)
        if self._options.method == "gibbs":
            return self._model.with_inference(self._mean_field.sampler(self._rng))
        return None

    @property
    def _mean_field(self) -> "MeanField":
        from bnlatent.engine.approximate.inference import MeanField

        assert isinstance(self._model.inference, MeanField)
        return self._model.inference

    def _searched(self, is_watched: bool) -> Climb:
        model = self._watched(self._model) if is_watched else self._model
        given = self._options, self._job.policy, self._rng, self._monitor, self._resumed
        run, tries, hits, histories = search(model, *given)
        return Climb(run.iterate, run.history, run.converged, tries, hits, list(histories))

    def _climbed(self, last: Model) -> Climb:
        """From what the search finds, or from a checkpoint."""
        is_random, resumed = last.inference.is_random, self._resumed
        if self._is_one_run or (is_random and resumed is not None):
            starts, tries, hits = (
                [first_start(self._model, self._options, self._rng, resumed)],
                1,
                1,
            )
        else:
            found = self._searched(is_watched=resumed is None)
            share = _CHAIN_SOFTENING if is_random else _SOFTENING
            softened = last.space.projected(last.space.softened(found.iterate.theta, share))
            starts = [softened] if resumed is None else [softened, resumed]
            tries, hits = found.tries, found.hits
        last = self._watched(last)
        if is_random:
            theta, history, converged = stochastic_em(last, starts[0], self._options, self._monitor)
            iterate = self._model.iterate_at(theta, self._mean_field.settled(theta).warm_start)
            return Climb(iterate, history, converged, tries, hits)
        runs = [Run(last, each, self._options, self._monitor) for each in starts]
        run = max(runs, key=lambda each: each.merit).advance()
        return Climb(run.iterate, run.history, run.converged, tries, hits)

    def _watched(self, model: Model) -> Model:
        # The checkpoint must not hold on to the job, whose partitions would then stay on disk.
        groups, is_one_run = self._groups, self._is_one_run

        def as_saved(iterate: Iterate) -> Floats:
            theta, _ = labelled(model, iterate, groups, is_one_run)
            return zeros.without_new_zeros(model.space, theta)

        if self._monitor.checkpoint:
            self._monitor.checkpoint.watch(model, as_saved)
        return model

    def _named(self, model: Model, iterate: Iterate) -> tuple[Iterate, dict[str, Rule]]:
        """With the hidden states in the order that their names call for."""
        theta, labels = labelled(model, iterate, self._groups, self._is_one_run)
        if np.array_equal(theta, iterate.theta):
            return iterate, labels
        renamed = model.iterate_at(theta)
        if not self._options.is_exact:  # starting afresh, it might not find the same value again
            value, objective = iterate.log_likelihood, iterate.objective
            renamed = renamed._replace(log_likelihood=value, objective=objective)
        elif renamed.objective < iterate.objective - _NO_LOSS:  # names outranked a weak prior
            renamed = Run(model, theta, self._options, self._monitor).advance().iterate
        return renamed, labels


def _suited(options: FitOptions, component: Component) -> FitOptions:
    if component.is_complete:  # it has one optimum, and nothing to approximate
        return replace(options, method="exact", starts=1 if options.starts == 1 else None)
    if not options.is_exact and options.tol:
        return replace(options, tol=max(options.tol, _APPROXIMATE_TOL * len(component.nodes)))
    return options


def _without_guesses(model: Model, iterate: Iterate) -> Iterate:
    """Rows that no data reached hold what a random start left there. Make them plain."""
    space = model.space
    unreached = (iterate.row_counts <= UNREACHED) & space.free
    if not unreached.any():
        return iterate
    theta = np.where(unreached, space.with_given(space.start(None)), iterate.theta)
    tidied = model.iterate_at(space.projected(theta), iterate.warm_start)
    is_as_good = tidied.objective >= iterate.objective - _ROUNDING * abs(iterate.objective)
    return tidied if is_as_good else iterate
