"""The exact E-step over partitions. Each is planned once; then only theta and statistics travel."""

from dataclasses import dataclass, replace
from typing import Any

from dask.base import compute, persist
from dask.delayed import delayed

from bnlatent.data.partitions import Partitions
from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.engine.exact.plan import Plan
from bnlatent.engine.exact.running import Runner, Workspace
from bnlatent.engine.inference import Expectation, Inference, added
from bnlatent.factors.components import Component
from bnlatent.factors.questions import Subject
from bnlatent.network.network import BayesNet
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Floats
from bnlatent.support.machine import in_parallel
from bnlatent.support.spilling import Kept

_FAN_IN = 16  # of each sum on a cluster, so that no worker waits for all the others
_IDLE: list[Workspace] = []
"""Plans come and go with each task, so a process keeps its workspaces here."""


@dataclass(frozen=True)
class _Job:
    network: BayesNet
    component: Component
    prune: bool
    rows_in_all: int
    scale: float
    folder: str | None
    bases: dict[BlockId, Floats]


class PartitionedInference(Inference):
    name = "Inference on partitions"

    def __init__(
        self, whole: Partitions, component: Component, prune: bool, bases: dict[BlockId, Floats]
    ) -> None:
        job = _Job(whole.network, component, prune, whole.rows, whole.scale, whole.folder, bases)
        given = delayed(job, traverse=False)
        self._plans = persist(*(delayed(_planned)(part, given) for part in whole.parts))
        # On one machine, Dask's scheduler would add a third to each iteration.
        self._on_disk = compute(*self._plans) if whole.folder else None

    @property
    def work(self) -> int:
        """No search runs on it, so nothing is budgeted by this."""
        return 0

    def expect(self, theta: Floats, warm_start: Any = None) -> Expectation:
        if self._on_disk:
            return added(in_parallel(lambda plan: _expected(plan, theta), self._on_disk))
        shared = delayed(theta, traverse=False)
        sums = [delayed(_expected)(plan, shared) for plan in self._plans]
        while len(sums) > 1:
            sums = [
                delayed(_added)(*sums[at : at + _FAN_IN]) for at in range(0, len(sums), _FAN_IN)
            ]
        result: Expectation = compute(sums[0], optimize_graph=False)[0]
        return result


def _planned(part: Kept[Rows], job: _Job) -> Kept[Plan]:
    rows = job.component.rows(job.network, part.get())[0]
    rows = rows if job.scale == 1 else replace(rows, weights=rows.weights * job.scale)
    inference = ExactInference(
        Subject(job.network, rows, job.component.nodes), job.prune, job.rows_in_all
    )
    inference.graph.use_bases(job.bases)
    return Kept(inference.plan, job.folder)


def _expected(kept: Kept[Plan], theta: Floats) -> Expectation:
    plan, own = kept.get(), theta.copy()  # what arrives over a wire is read-only
    return Runner(plan.shared, _IDLE).expect(own, lambda: plan.portions)


def _added(*parts: Expectation) -> Expectation:
    return added(parts)
