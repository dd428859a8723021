"""The E-step: from theta to the log-likelihood and the expected counts."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from bnlatent.engine.exact import log_sweeps, sweeps
from bnlatent.engine.exact.memory_layout import MemoryLayout
from bnlatent.engine.exact.planning import Planning, Stretch
from bnlatent.engine.exact.tape import PADDING, Tape
from bnlatent.factors.graph import FactorGraph
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.machine import in_parallel

_Plan: TypeAlias = Sequence[Iterable[Stretch]]

SECONDS_PER_TERM = 0.7e-9

_MOST_SECONDS, _MOST_ROW_SECONDS = 300, 0.01
_CONSTANTS = np.array([0.0, 1.0])


class Expectation(NamedTuple):
    """What an E-step finds. All of it adds across rows."""

    log_likelihood: float
    counts: Floats
    """The expected count of each cell of theta that is a probability."""
    statistics: dict[BlockId, Floats]
    memory: Any = None
    """What an approximate E-step would start from next time. It alone does not add."""


class EStep(Protocol):
    """What learning needs of inference."""

    @property
    def terms(self) -> int:
        """Roughly how many multiplications one E-step is worth."""

    def expect(self, theta: Floats, memory: Any = None) -> Expectation: ...


def added(parts: Sequence[Expectation]) -> Expectation:
    statistics: dict[BlockId, Floats] = {}
    for part in parts:
        statistics |= {key: each + statistics.get(key, 0) for key, each in part.statistics.items()}
    counts = sum((part.counts for part in parts[1:]), parts[0].counts)
    return Expectation(sum(part.log_likelihood for part in parts), counts, statistics)


class _Workspace:
    """The memory, its flows and the sweeps' other scratch, for one thread at a time."""

    def __init__(self) -> None:
        self.cells: Floats = np.zeros(0)
        self.flows = self.scales = self.cells
        self.index: Ints = np.zeros(0, np.int32)

    def make_room(self, cells: int, tape: Tape | None) -> None:
        if cells + PADDING > len(self.cells):
            self.cells, self.flows = _grown(self.cells, cells), _grown(self.flows, cells)
        if tape and tape.index_size + PADDING > len(self.index):
            self.index = np.zeros(tape.index_size * 5 // 4 + PADDING, np.int32)
        if tape and tape.op_count > len(self.scales):
            self.scales = np.zeros(tape.op_count * 5 // 4)

    def forward(self, tape: Tape, as_logs: bool) -> None:
        sweep = log_sweeps.forward if as_logs else sweeps.forward
        sweep(*tape.program, self.cells, self.index, self.scales)

    def backward(self, tape: Tape, as_logs: bool) -> float:
        sweep = log_sweeps.backward if as_logs else sweeps.backward
        scratch = self.cells, self.index, self.scales[: tape.op_count], self.flows
        return sweep(*tape.program, *scratch, tape.roots, tape.root_weights)


def _grown(old: Floats, size: int) -> Floats:
    """A longer copy that starts on a cache line."""
    size += min(size // 4, 2**20) + PADDING
    raw = np.zeros(size + 8)
    new = raw[-raw.__array_interface__["data"][0] % 64 // 8 :][:size]
    new[: len(old)] = old
    return new


class ExactInference:
    """Exact inference on one factor graph. Several threads may use it at once.

    With `prune`, a node is left out of the rows that observe neither it nor a descendant. The
    likelihood is the same, and EM gets on faster without expected counts that no data bears on.
    """

    _idle: list[_Workspace] = []  # noqa: RUF012
    """Frozen engines, which come and go with each task, share these."""

    def __init__(self, graph: FactorGraph, prune: bool = True, rows_in_all: int = 0) -> None:
        self.layout, self._prune = graph.layout, prune
        self._rows = len(graph.rows)
        self._memory = MemoryLayout(graph)
        self._planning = Planning(graph, self._memory, prune, rows_in_all or self._rows)
        self._targets = self._memory.sources % (self.layout.size + len(_CONSTANTS))
        self._idle = []
        self._needs_logs = any(variable.maximised for variable in self._memory.variables)

    @cached_property
    def terms(self) -> int:
        """Roughly how many multiplications one sweep over all tapes is worth."""
        tapes = [stretch.tape for group in self.groups for stretch in group]
        tapes += [self._memory.prelude] if self._memory.prelude else []
        leaves = sum(leaf.slots * leaf.size * leaf.cost for leaf in self._memory.leaves)
        return sum(tape.terms for tape in tapes) + leaves

    @property
    def bytes(self) -> int:
        """What the tapes and one thread's memory take."""
        tapes = [stretch.tape for group in self.groups for stretch in group]
        kept = sum(tape.program.ops.nbytes + 12 * len(tape.roots) for tape in tapes)
        return kept + max(16 * tape.end + 4 * tape.index_size for tape in tapes)

    def require_feasible(self) -> None:
        """For the many iterations of a fit."""
        seconds = self.terms * SECONDS_PER_TERM
        if seconds > _MOST_SECONDS and seconds > _MOST_ROW_SECONDS * self._rows:
            raise self._planning.refusal(f"about {seconds:,.0f} s for each iteration")

    @property
    def work(self) -> float:
        """A rough bound on `terms` that needs no planning."""
        return self._planning.work

    def frozen(self) -> "ExactInference":
        """A copy that can only `expect`, and holds just the tapes."""
        other = copy.copy(self)
        other.groups, other._memory = self.groups, self._memory.without_rows()
        del other._planning, other._idle, other.layout
        return other

    def _plan(self, by_row: bool) -> _Plan:
        """Groups of tapes, each made when it is reached."""
        return [self._planning.stretches(rows, by_row) for rows in self._planning.groups()]

    @cached_property
    def groups(self) -> list[list[Stretch]]:
        return in_parallel(list, self._plan(False))

    @cached_property
    def _groups_by_row(self) -> list[list[Stretch]]:
        return in_parallel(list, self._plan(True))

    def expect(self, theta: Floats, memory: Any = None, keep_plan: bool = True) -> Expectation:
        """With `keep_plan=False`, each tape is dropped once it has run."""
        return self._safely(theta, lambda: self.groups if keep_plan else self._plan(False))

    def expect_in(self, theta: Floats, rows: slice) -> Expectation:
        """The same for some rows alone, which must be whole sequences."""
        return self._safely(theta, lambda: [self._planning.stretches(rows, False)])

    def _safely(self, theta: Floats, plan: Callable[[], _Plan]) -> Expectation:
        result = self._expect(theta, plan(), self._needs_logs)
        return self._expect(theta, plan(), True) if math.isnan(result.log_likelihood) else result

    def row_log_likelihoods(self, theta: Floats, keep_plan: bool = False) -> Floats:
        """Each row's own log-likelihood. In a sequence, only their sum has a meaning."""
        shared, result = self._shared(theta, True), np.empty(self._rows)

        def score(group: Iterable[Stretch]) -> None:
            space = self._workspace(shared)
            for stretch in group:
                self._run_forward(theta, stretch, space, True)
                assert stretch.root_ends is not None
                terms, sizes = (
                    space.cells[stretch.tape.roots],
                    np.diff(stretch.root_ends, prepend=0),
                )
                owners = np.repeat(np.arange(len(sizes)), sizes)
                result[stretch.rows] = np.bincount(owners, terms, len(sizes))
            self._idle.append(space)

        in_parallel(score, self._groups_by_row if keep_plan else self._plan(True))
        self._idle.append(shared)
        return result

    def _workspace(self, shared: _Workspace | None = None) -> _Workspace:
        try:
            space = self._idle.pop()
        except IndexError:
            space = _Workspace()
        size = self._memory.size
        space.make_room(size, None)
        if shared:
            space.cells[:size] = shared.cells[:size]
        return space

    def _shared(self, theta: Floats, as_logs: bool) -> _Workspace:
        """A workspace that holds the tables and bundles."""
        space, prelude = self._workspace(), self._memory.prelude
        if prelude:
            space.make_room(prelude.end, prelude)
        tables = space.cells[: len(self._targets)]
        np.concatenate((theta, _CONSTANTS)).take(self._targets, out=tables, mode="clip")
        if as_logs:
            with np.errstate(divide="ignore"):
                np.log(tables, out=tables)
        if prelude:
            space.forward(prelude, as_logs)
        return space

    def _run_forward(self, theta: Floats, stretch: Stretch, space: _Workspace, logs: bool) -> float:
        space.make_room(stretch.tape.end, stretch.tape)
        taken_out = 0.0
        for leaf, slots, cells in stretch.leaves:
            taken_out += leaf.fill(theta, slots, space.cells[cells].reshape(-1, leaf.size), logs)
        space.forward(stretch.tape, logs)
        return taken_out

    def _expect(self, theta: Floats, groups: _Plan, as_logs: bool) -> Expectation:
        shared, size, prelude = (
            self._shared(theta, as_logs),
            self._memory.size,
            self._memory.prelude,
        )

        def run(group: Iterable[Stretch]) -> Expectation:
            space, log_likelihood = self._workspace(shared), 0.0
            statistics: dict[BlockId, Floats] = {}
            space.flows[:size] = 0
            for stretch in group:
                log_likelihood += self._run_forward(theta, stretch, space, as_logs)
                space.flows[size : stretch.tape.end] = 0
                log_likelihood += space.backward(stretch.tape, as_logs)
                for leaf, slots, cells in stretch.leaves:
                    found = leaf.collect(theta, slots, space.flows[cells].reshape(-1, leaf.size))
                    if found is not None:
                        statistics[leaf.block] = found + statistics.get(leaf.block, 0.0)
            result = Expectation(log_likelihood, space.flows[:size].copy(), statistics)
            self._idle.append(space)
            return result

        log_likelihood, flows, statistics, _ = added(in_parallel(run, groups))
        if prelude:
            shared.flows[:size], shared.flows[size : prelude.end] = flows, 0
            log_likelihood += shared.backward(prelude, as_logs)
            flows = shared.flows
        counts: Any = np.bincount(self._targets, flows[: len(self._targets)], len(theta) + 2)[:-2]
        if self._memory.blanks and not self._prune:
            blank, summed = self._memory.blanks
            counts += np.bincount(summed, flows[blank], len(theta)) * theta
        self._idle.append(shared)
        return Expectation(log_likelihood, counts.astype(float, copy=False), statistics)
