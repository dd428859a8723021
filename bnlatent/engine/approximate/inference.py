"""The approximate E-steps: they take what the exact engine takes, and give what it gives."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnlatent.engine.approximate import gibbs, mean_field
from bnlatent.engine.approximate.flat_graph import LEFT_OUT, codes_of, flatten
from bnlatent.engine.approximate.groups import blocks_of
from bnlatent.engine.approximate.row_work import LOG_ZERO, POWERS, Values, scratch_for
from bnlatent.engine.exact.inference import Expectation, added
from bnlatent.factors.graph import FactorGraph
from bnlatent.factors.leaves import Leaf
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import BLANK, Floats, Ints
from bnlatent.support.machine import in_parallel

_Sweeps: TypeAlias = Callable[[Any, slice], float]

_STRETCH_WORK = 2**18
_MOST_STRETCHES = 16
_MOST_LEAF_CELLS = 2**22
_LEAST_SHORT = 1e-12  # a running product is divided by it
_LEAST_LEARNED = 1e-100
_COLD_SWEEPS, _WARM_SWEEPS, _LAST_SWEEPS = 12, 3, 300
_DISCARDED = 10
_LEAST_CASES = 5000


class Approximation:
    """`known` holds the tables as far as they are known, for the sake of their zeros."""

    def __init__(self, graph: FactorGraph, known: Floats, wanted: Sequence[str] = ()) -> None:
        graph.network.require_static("Approximate inference", "Use the exact method.")
        self.weights = np.array(graph.rows.weights, float)
        codes = codes_of(graph, set(wanted))
        blocks = blocks_of(graph, codes, known)
        self.flat, self._bases, self._sources, self._causes = flatten(graph, blocks, codes)
        self._floor = np.append(np.where(known == 0, 0, _LEAST_LEARNED), [0, 0])
        self._leaves = {
            n: f.cells for n, f in enumerate(graph.factors) if isinstance(f.cells, Leaf)
        }
        sizes = [f.cells.size for f in graph.factors] + np.diff(self.flat.state_start).tolist()
        self.uses = len(graph.nodes) / len(graph.layout.blocks)
        """How many nodes share a table, on average."""
        self._largest, rows = max([1, *sizes]), len(self.weights)
        open_states = {
            key: 1 + (each.states - 1) * float((codes[key] == BLANK).mean())
            for key, each in graph.variables.items()
        }
        usual = np.array([math.prod(open_states[key] for key in keys) for keys in blocks])
        each_row = (
            6 * usual.sum()
            + 2 * usual[self.flat.edge_block].sum()
            + len(self.flat.term_row) * self.flat.levels
        )
        self.work = rows * int(each_row)
        """The multiplications in one sweep, roughly."""
        count = min(self.work // (_STRETCH_WORK + 4 * len(self._sources)) + 1, _MOST_STRETCHES)
        count = max(count, sum(f.size * f.slots for f in self._leaves.values()) // _MOST_LEAF_CELLS)
        edges = np.unique(np.linspace(0, rows, count + 1).astype(int)).tolist()
        self._stretches = list(itertools.starmap(slice, itertools.pairwise(edges)))
        self.codes = np.empty((rows, len(codes) + len(self._leaves)), np.int32)
        for at, column in enumerate(codes.values()):
            self.codes[:, at] = column
        for part in self._stretches:
            for at, leaf in enumerate(self._leaves.values(), len(codes)):
                slots = leaf.gate(part)
                self.codes[part, at] = np.where(slots < 0, LEFT_OUT, slots)
        members = [(number, key) for number, keys in enumerate(blocks) for key in keys]
        where = {key: (number, at) for at, (number, key) in enumerate(members)}
        self.places = np.cumsum([0, *(graph.variables[name].states for name in wanted)])
        """Where each wanted node's states lie in a row of marginals."""
        listed = [(*where[name], place) for name, place in zip(wanted, self.places, strict=False)]
        self.members = np.array(listed, np.int64).reshape(-1, 3)

    def marginals(self) -> Floats:
        return np.zeros((len(self.weights), self.places[-1]))

    def sweep(self, theta: Floats, sweeps: _Sweeps) -> Expectation:
        """Run a kernel on each stretch of rows, and turn what it gathers into counts."""
        values = np.maximum(np.append(theta, [0, 1]), self._floor)
        effects = values[self._causes]
        at_most = np.minimum(effects.cumsum(axis=1), 1)
        below = np.insert(at_most[:, :-1], 0, 0, axis=1)
        short = np.divide(below, at_most, out=np.ones_like(below), where=at_most > 0)
        powers = np.maximum(short[..., None] ** (2.0 ** np.arange(POWERS)), _LEAST_SHORT)
        log_leaks = np.log(np.maximum(1 - powers[..., -1], 1e-100))
        logs, log_at_most = _log(values[self._sources]), _log(at_most)

        def run(rows: slice) -> Expectation:
            bases, end, spans = self._bases.copy(), len(logs), []
            for number, leaf in self._leaves.items():
                slots = leaf.span(rows)
                spans.append(
                    (leaf, slots, slice(end, end + (slots.stop - slots.start) * leaf.size))
                )
                bases[number], end = end, spans[-1][2].stop
            own, flows = np.append(logs, np.empty(end - len(logs))), np.zeros(end)
            for leaf, slots, cells in spans:
                leaf.fill(theta, slots, own[cells].reshape(-1, leaf.size), True)
            np.maximum(own, LOG_ZERO, out=own)
            trials, hits = np.zeros((2, *effects.shape))
            given = Values(bases, own, flows, log_at_most, powers, log_leaks, trials, hits)
            total = sweeps((self.flat, given, scratch_for(self.flat, self._largest)), rows)
            gathered = np.concatenate([flows[: len(logs)], trials.ravel(), hits.ravel()])
            statistics: dict[BlockId, Any] = {}
            for leaf, slots, cells in spans:
                found = leaf.collect(theta, slots, flows[cells].reshape(-1, leaf.size))
                statistics[leaf.block] = found + statistics.get(leaf.block, 0.0)
            return Expectation(total, gathered, statistics)

        total, gathered, statistics, _ = added(in_parallel(run, self._stretches))
        trials, hits = gathered[len(logs) :].reshape(2, *effects.shape)
        hits[:, 0] = trials[:, 0]
        # An effect that fell short of a level is any of those below, in proportion.
        misses = np.divide(np.maximum(trials - hits, 0), below, out=0 * below, where=below > 0)
        hits[:, :-1] += effects[:, :-1] * misses[:, :0:-1].cumsum(axis=1)[:, ::-1]
        cells = np.append(self._sources, self._causes) % len(values)
        counts = np.bincount(cells, np.append(gathered[: len(logs)], hits), len(values))[:-2]
        total = -math.inf if total < LOG_ZERO * 1e-50 else total
        return Expectation(total, counts.astype(float, copy=False), statistics)


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(values, out=np.full(values.shape, LOG_ZERO), where=values > 0))


class MeanField:
    """Its `log_likelihood` is the ELBO, and its memory each row's q."""

    def __init__(self, approximation: Approximation) -> None:
        self._shared, self.terms = approximation, 8 * approximation.work

    def expect(self, theta: Floats, memory: Floats | None = None) -> Expectation:
        return self._run(theta, memory, _COLD_SWEEPS if memory is None else _WARM_SWEEPS, 1e-3)[0]

    def settle(self, theta: Floats) -> tuple[Expectation, Floats]:
        """With q at its best, and the wanted marginals."""
        return self._run(theta, None, _LAST_SWEEPS, 1e-6)

    def _run(
        self, theta: Floats, memory: Floats | None, sweeps: int, within: float
    ) -> tuple[Expectation, Floats]:
        shared, marginals = self._shared, self._shared.marginals()
        size = len(shared.weights), shared.flat.state_start[-1]
        chances = np.empty(size, np.float32) if memory is None else memory.copy()

        def run(arrays: Any, rows: slice) -> float:
            given = shared.codes[rows], shared.weights[rows], chances[rows], memory is not None
            return mean_field.run(arrays, *given, sweeps, within, shared.members, marginals[rows])

        return shared.sweep(theta, run)._replace(memory=chances), marginals


class Chains(NamedTuple):
    """One for each row."""

    places: Ints
    streams: Ints


class Gibbs:
    """Its `log_likelihood` is the log-probability of the rows as the chains have filled them in."""

    def __init__(self, approximation: Approximation, rng: np.random.Generator) -> None:
        self._shared, self._rng, weights = approximation, rng, approximation.weights
        # A row that stands for many cases gets many sweeps, and so does every row of small data.
        least = _LEAST_CASES / approximation.uses
        cases = np.clip(weights.sum(), least, 4 * max(len(weights), least))
        self._sweeps = np.ceil(weights * cases / weights.sum() - 1e-9).astype(np.int64).clip(1)
        self.terms = int(3 * approximation.work * self._sweeps.mean())

    def expect(self, theta: Floats, memory: Chains | None = None) -> Expectation:
        return self._run(theta, memory, 0 if memory else _DISCARDED, self._sweeps)[0]

    def sample(self, theta: Floats, draws: int) -> tuple[Expectation, Floats]:
        """New chains, and the wanted marginals."""
        return self._run(theta, None, draws // 4, np.full(len(self._sweeps), draws))

    def _run(
        self, theta: Floats, memory: Chains | None, discarded: int, sweeps: Ints
    ) -> tuple[Expectation, Floats]:
        shared, marginals, count = self._shared, self._shared.marginals(), len(sweeps)
        if memory is None:
            places = np.zeros((count, shared.flat.blocks), np.int32)
            streams = self._rng.integers(2**64, size=count, dtype=np.uint64)
        else:
            places, streams = (each.copy() for each in memory)

        def run(arrays: Any, rows: slice) -> float:
            given = shared.codes[rows], shared.weights[rows], places[rows], memory is not None
            effort = streams[rows], discarded, sweeps[rows]
            return gibbs.run(arrays, *given, *effort, shared.members, marginals[rows])

        return shared.sweep(theta, run)._replace(memory=Chains(places, streams)), marginals
