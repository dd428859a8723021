"""Cuts a network into components, fits each, and puts them together."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnlatent.data.occurrence import idle_parameters, occurrence
from bnlatent.data.rows import Rows
from bnlatent.factors.components import Component, components
from bnlatent.families.likelihood import UNREACHED
from bnlatent.learning import findings, zeros
from bnlatent.learning.labels.naming import Rule, labelled
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Iterate, Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.result import Fit
from bnlatent.learning.run import FitOptions, Run
from bnlatent.learning.search.strategy import first_start, search
from bnlatent.learning.stochastic import stochastic_em
from bnlatent.network.knowledge import refuse_bare_numbers
from bnlatent.network.network import Network
from bnlatent.queries.sampling import generator
from bnlatent.support.arrays import Floats
from bnlatent.support.machine import in_parallel

if TYPE_CHECKING:
    from bnlatent.data.partitions import Partitions

_APPROXIMATE_TOL = 1e-7  # for each node; q itself is no more exact than that
_FOR_ALL_ROWS, _FOR_GIBBS = 1e-3, 0.05  # how far a start is softened, as zeros would stay


class ImpossibleDataError(Exception):
    """No start gave the rows any probability. Holds a network with the tables of one."""

    def __init__(self, network: Network) -> None:
        self.network = network


class _Climb(NamedTuple):
    model: Model
    iterate: Iterate
    history: list[float]
    converged: bool
    tries: int = 1
    hits: int = 1
    histories: list[list[float]] | None = None


class _Fitted(NamedTuple):
    climb: _Climb
    labels: dict[str, Rule]
    findings: list[str]


def fit_rows(
    network: Network,
    rows: Rows,
    options: FitOptions,
    monitor: Monitor,
    whole: "Partitions | None" = None,
) -> Fit:
    """With `whole`, the rows are a sample of it. Given zeros stay while the rows are possible."""
    for block in network.blocks():
        refuse_bare_numbers(block)
    is_settled = any(node.held_zeros for node in network.declared())
    held = {} if is_settled else zeros.given_zeros(network, options.prior)
    can_single_out = options.method == "exact"
    while True:
        try:
            return _fit_holding(held, network, rows, options, monitor, whole)
        except ImpossibleDataError:
            if not held:
                raise
        held = zeros.less_those_needed(network, rows, held) if can_single_out else {}
        can_single_out = False


def _fit_holding(
    held: zeros.Held,
    declared: Network,
    rows: Rows,
    options: FitOptions,
    monitor: Monitor,
    whole: "Partitions | None",
) -> Fit:
    network = declared.with_held_zeros(held) if held else declared

    def fit_component(numbered: tuple[int, Component]) -> _Fitted:
        number, component = numbered
        own, rng = options, generator(options.seed, number)
        if component.is_complete:
            own = replace(options, method="exact", starts=1 if options.starts == 1 else None)
        if own.method != "exact" and own.tol:
            own = replace(own, tol=max(own.tol, _APPROXIMATE_TOL * len(component.nodes)))
        merged, is_approximate = component.rows(network, rows)[0], own.method != "exact"
        model = Model(network, merged, component.nodes, own.accelerate, own.prior, is_approximate)
        return _ComponentFit(component, model, own, rng, monitor, whole).result()

    steps_before = monitor.steps
    parts = in_parallel(fit_component, list(enumerate(components(network, rows))))
    climbs = [part.climb for part in parts]
    tables = {k: v for c in climbs for k, v in c.model.layout.tables(c.iterate.theta).items()}
    fitted, value = declared.with_tables(tables), sum(c.iterate.log_likelihood for c in climbs)
    if value == -np.inf:
        raise ImpossibleDataError(fitted)
    history = np.zeros(max(len(climb.history) for climb in climbs))
    for values in (climb.history for climb in climbs):
        history[: len(values)] += values
        history[len(values) :] += values[-1]
    hardest = min(climbs, key=lambda c: (c.hits / c.tries, -c.tries, -len(c.history)))
    others = history[-1] - hardest.history[-1]
    return Fit(
        fitted,
        log_likelihood=value if options.method == "exact" else math.nan,
        elbo=None if options.method == "exact" else value,
        objective=sum(climb.iterate.objective for climb in climbs),
        converged=all(climb.converged for climb in climbs) and not monitor.is_stopped,
        interrupted=monitor.is_stopped,
        history=history.tolist(),
        histories=[np.add(each, others) for each in hardest.histories or [hardest.history]],
        e_steps=monitor.steps - steps_before,
        tries=hardest.tries,
        hits=hardest.hits,
        findings=[finding for part in parts for finding in part.findings]
        + list(zeros.findings(declared, held)),
        collapsed=any(climb.iterate.collapsed for climb in climbs),
        held_zeros=held,
        idle_parameters=idle_parameters(
            declared, whole.occurrence if whole else occurrence(declared, rows)
        ),
        labels={name: rule for part in parts for name, rule in part.labels.items()},
        options=options,
        rows=rows,
    )


@dataclass
class _ComponentFit:
    component: Component
    model: Model
    options: FitOptions
    rng: np.random.Generator
    monitor: Monitor
    whole: "Partitions | None"

    def __post_init__(self) -> None:
        self._groups = state_groups(self.model.network, self.model.layout, self.component.hidden)
        self._resumed = (
            self.monitor.checkpoint.resumed(self.model) if self.monitor.checkpoint else None
        )
        self._is_one_run = self.options.starts == 1

    def result(self) -> _Fitted:
        if self.whole:
            climb = self._on_all_rows(self.whole)
        else:
            climb = self._sampled() if self.options.method == "gibbs" else self._searched()
        model, iterate = climb.model, climb.iterate
        if iterate.log_likelihood == -np.inf:
            return _Fitted(climb, {}, [])
        theta, labels = labelled(model, iterate, self._groups, self._is_one_run)
        if not np.array_equal(theta, iterate.theta):
            # An approximate E-step that starts afresh might not find the same value again.
            renamed = model.iterate_at(theta)
            if self.options.method != "exact":
                renamed = renamed._replace(
                    log_likelihood=iterate.log_likelihood, objective=iterate.objective
                )
            elif renamed.objective < iterate.objective - 1e-6:  # names outranked a weak prior
                renamed = Run(model, theta, self.options, self.monitor).advance().iterate
            iterate = renamed
        iterate = _without_guesses(model, iterate)._replace(memory=None)
        iterate = iterate._replace(theta=zeros.without_new_zeros(model.space, iterate.theta))
        notes = [
            *findings.of_start(model, self._groups, self._is_one_run),
            *findings.of_result(model, iterate, self._groups),
        ]
        if self.options.method == "gibbs":
            from bnlatent.engine.approximate.marginals import mixing_findings

            fitted = model.network.with_tables(model.layout.tables(iterate.theta))
            notes += mixing_findings(fitted, model.rows, model.nodes, self.component.hidden)
        return _Fitted(climb._replace(iterate=iterate), labels, notes)

    def _watched(self, model: Model) -> Model:
        if self.monitor.checkpoint:
            groups, is_one_run = self._groups, self._is_one_run
            self.monitor.checkpoint.watch(
                model,
                lambda iterate: zeros.without_new_zeros(
                    model.space, labelled(model, iterate, groups, is_one_run)[0]
                ),
            )
        return model

    def _searched(self, is_watched: bool = True) -> _Climb:
        model = self._watched(self.model) if is_watched else self.model
        run, tries, hits, all_runs = search(
            model, self.options, self.rng, self.monitor, self._resumed
        )
        return _Climb(model, run.iterate, run.history, run.converged, tries, hits, list(all_runs))

    def _start(self, softening: float, is_searched: bool) -> tuple[Floats, int, int]:
        """Where the last stage begins, and the tries and hits of the search that found it."""
        if not is_searched:
            return first_start(self.model, self.options, self.rng, self._resumed), 1, 1
        found, space = self._searched(is_watched=self._resumed is None), self.model.space
        return (
            space.projected(space.softened(found.iterate.theta, softening)),
            found.tries,
            found.hits,
        )

    def _on_all_rows(self, whole: "Partitions") -> _Climb:
        from bnlatent.engine.partitioned import PartitionedInference

        engine = PartitionedInference(
            whole, self.component, self.options.accelerate, self.model.space.bases
        )
        theta, tries, hits = self._start(_FOR_ALL_ROWS, not self._is_one_run)
        model = self._watched(self.model.with_engine(engine, whole.weight))
        starts = [theta] if self._resumed is None or self._is_one_run else [theta, self._resumed]
        runs = [Run(model, each, self.options, self.monitor) for each in starts]
        run = max(runs, key=lambda each: each.merit).advance()
        return _Climb(model, run.iterate, run.history, run.converged, tries, hits)

    def _sampled(self) -> _Climb:
        """Chains give no value by which to compare runs, so the search goes by the ELBO."""
        from bnlatent.engine.approximate.inference import Gibbs, MeanField

        assert self.model.approximation is not None
        theta, tries, hits = self._start(_FOR_GIBBS, not self._is_one_run and self._resumed is None)
        model = self._watched(self.model.with_engine(Gibbs(self.model.approximation, self.rng)))
        theta, history, converged = stochastic_em(model, theta, self.options, self.monitor)
        memory = MeanField(self.model.approximation).settle(theta)[0].memory
        iterate = self.model.iterate_at(theta, memory)
        return _Climb(self.model, iterate, history, converged, tries, hits)


def _without_guesses(model: Model, iterate: Iterate) -> Iterate:
    """Rows that no data reached hold what a random start left there. Make them plain."""
    unreached = iterate.row_counts <= UNREACHED
    unreached &= model.space.free
    if not unreached.any():
        return iterate
    plain = model.space.with_given(model.space.start(None))
    tidied = model.iterate_at(
        model.space.projected(np.where(unreached, plain, iterate.theta)), iterate.memory
    )
    return (
        tidied if tidied.objective >= iterate.objective - 1e-9 * abs(iterate.objective) else iterate
    )
