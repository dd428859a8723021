"""A Dask DataFrame, coded partition by partition where each one lives."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
import pyarrow
from dask.base import compute, get_scheduler, persist
from dask.delayed import delayed

from bnlatent.data.coding import (
    HIDING,
    Names,
    Weights,
    as_names,
    check_sequence,
    code,
    completed,
    marked,
)
from bnlatent.data.columns import Columns
from bnlatent.data.rows import Rows
from bnlatent.data.sequences import SequenceKey
from bnlatent.data.states import Distinct, distinct_values
from bnlatent.network.network import Network
from bnlatent.support.arrays import BLANK, Bools
from bnlatent.support.errors import BnlatentError
from bnlatent.support.spilling import Kept

SAMPLE_ROWS = 50_000

_ENOUGH_TO_TELL_IDS = 1000


class _Survey(NamedTuple):
    sample: Rows
    weight: float
    observing_weight: float
    rows: int
    cases: int
    case_weight: float


class Partitions:
    """On a cluster the coded rows stay on the workers. Without one they wait on disk."""

    def __init__(
        self,
        network: Network,
        frame: Any,
        weights: Weights,
        hidden: Names,
        observed: Names,
        sequence: SequenceKey,
        time: str | None,
    ) -> None:
        if weights is not None and not isinstance(weights, str):
            raise BnlatentError("With a Dask DataFrame, weights must name one of its columns.")
        check_sequence(network, sequence, time)
        require_whole_sequences(frame, sequence)
        self.network = _agreed(marked(network, (), observed), frame, as_names(hidden), observed)
        is_cluster = "distributed" in type(getattr(get_scheduler(), "__self__", None)).__module__
        self.folder: str | None = None
        if not is_cluster:
            self.folder = tempfile.mkdtemp(
                "", "bnlatent-", dask.config.get("temporary-directory", None)
            )
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        names = [c for n in self.network.declared() if not n.hidden for c in n.columns]
        names += [n.family.extra_column for n in self.network.declared() if n.family.extra_column]
        names += [each for each in (weights, sequence, time) if isinstance(each, str)]
        parts = _only(frame, names).to_delayed()
        given = delayed((self.network, weights, sequence, time), traverse=False)
        share = -(-SAMPLE_ROWS // len(parts))
        coded = persist(*(delayed(_coded)(part, given, share, self.folder) for part in parts))
        surveys = compute(*(each[1] for each in coded))
        self.parts = [each[0] for each, survey in zip(coded, surveys, strict=True) if survey.cases]
        """Each, when computed, holds a partition's usable rows."""
        self.sample = _joined([survey.sample for survey in surveys])
        discrete = (n.name for n in self.network.declared() if not n.is_numeric and not n.input)
        self.empty_columns = [name for name in discrete if name not in self.sample.codes]
        totals = np.sum([survey[1:] for survey in surveys], axis=0).tolist()
        self.weight, self.observing_weight, self.rows, self._cases, self._case_weight = totals
        self.scale = 1.0
        """What each weight in the parts is still to be multiplied by."""

    def scale_weights(self) -> None:
        """So that they average 1."""
        self.scale = self._cases / self._case_weight
        self.sample = replace(self.sample, weights=self.sample.weights * self.scale)
        self.weight *= self.scale
        self.observing_weight *= self.scale


def _only(frame: Any, names: Sequence[str]) -> Any:
    """All the columns if any is lacking, so that the error can name the nearest."""
    columns = Columns(frame._meta, names)
    found = dict.fromkeys(map(columns.position, names))
    return frame if None in found else frame[[frame.columns[at] for at in found]]


def _values_of(frame: pd.DataFrame, names: list[str]) -> list[tuple[Distinct, list[str], int]]:
    columns = Columns(frame, names)
    found = [distinct_values(columns.required(name, "")) for name in names]
    return [
        (each._replace(positions=each.positions[:0].copy()), each.occurring(), len(frame))
        for each in found
    ]


def _agreed(network: Network, frame: Any, hide: list[str], observed: Names) -> Network:
    """The network with the states that all partitions together give it."""
    columns = Columns(frame._meta, network.columns)
    names = []
    for node in (node for node in network.declared() if not node.is_numeric):
        is_hidden = node.hidden or node.name in hide
        if columns.position(node.name) is None and not is_hidden:
            columns.required(node.name, "", HIDING)
        if columns.position(node.name) is not None and (is_hidden or node.input or not node.states):
            names.append(node.name)
    parts = _only(frame, names).to_delayed() if names else []
    surveys, distinct = compute(*(delayed(_values_of)(part, names) for part in parts)), {}
    for name, found in zip(names, zip(*surveys, strict=True), strict=True):
        longest_first = sorted((each for each, _, _ in found), key=lambda each: -len(each.texts))
        texts = pd.Index(list(dict.fromkeys(t for each in longest_first for t in each.texts)))
        occurring = np.flatnonzero(texts.isin({text for _, own, _ in found for text in own}))
        rows = min(sum(length for *_, length in found), len(texts) + _ENOUGH_TO_TELL_IDS)
        positions = np.resize(occurring if len(occurring) else [-1], rows)
        distinct[name] = Distinct(positions, texts.tolist(), longest_first[0].is_ordered)
    return completed(network, distinct, hide, observed, quiet=False)[0]


def _coded(
    frame: pd.DataFrame,
    given: tuple[Network, Weights, SequenceKey, str | None],
    share: int,
    folder: str | None,
) -> tuple[Kept[Rows], _Survey]:
    network, weights, sequence, time = given
    rows = code(network, frame, weights, sequence=sequence, time=time).rows
    modelled = network.modelled
    rows = rows.take(rows.usable(modelled))
    observing = float(rows.weights.sum(where=rows.any_seen(modelled)))
    totals = (
        float(rows.weights.sum()),
        observing,
        len(rows),
        len(rows.case_weights),
        float(rows.case_weights.sum()),
    )
    pyarrow.default_memory_pool().release_unused()  # it would hold on to whole partitions
    return Kept(rows, folder), _Survey(rows.take(_sampled(rows, share)), *totals)


def _sampled(rows: Rows, share: int) -> Bools:
    """Cases at random, and a witness of each blank and extreme, which decide the plan of a fit."""
    cases, count = rows.cases, len(rows.case_weights)
    chosen = np.zeros(count, bool)
    if count:
        size = min(-(-share * count // len(rows)), count)
        chosen[np.random.default_rng(count).choice(count, size, replace=False)] = True
        marks = [*rows.codes.values(), *map(rows.seen, rows.numbers)]
        marks += [np.nan_to_num(rows.column(name)) for name in rows.numbers]
        chosen[cases[[at for mark in marks for at in (mark.argmin(), mark.argmax())]]] = True
    return np.asarray(chosen[cases])


def _joined(parts: list[Rows]) -> Rows:
    def column(name: str) -> Any:
        return np.concatenate([p.codes.get(name, np.full(len(p), BLANK, np.int8)) for p in parts])

    like = parts[0]
    return Rows(
        np.concatenate([part.weights for part in parts]),
        {name: column(name) for name in dict.fromkeys(n for part in parts for n in part.codes)},
        {name: np.concatenate([part.numbers[name] for part in parts]) for name in like.numbers},
        {name: np.concatenate([part.extras[name] for part in parts]) for name in like.extras},
        None if like.first is None else np.concatenate([np.asarray(part.first) for part in parts]),
    )


def _ids(frame: pd.DataFrame) -> "pd.Series[Any]":
    texts = distinct_values(frame.iloc[:, 0]).occurring()
    return pd.Series(
        list({text.strip() for text in texts} - {""}), dtype="string[pyarrow]", name="id"
    )


def require_whole_sequences(frame: Any, sequence: SequenceKey) -> None:
    if not sequence or frame.npartitions == 1:
        return
    if sequence is True:
        raise BnlatentError("One sequence cannot span partitions. Use repartition(npartitions=1).")
    header = Columns(frame._meta, [sequence]).required(sequence, " to take sequences from").name
    ids = pd.concat(compute(*map(delayed(_ids), frame[[header]].to_delayed())))
    for name in ids[ids.duplicated()][:1]:
        raise BnlatentError(
            f"Sequence {name!r} is split across partitions. Bring each together with "
            f"shuffle({header!r}), and give time= so that its steps keep their order."
        )


def mapped(frame: Any, sequence: SequenceKey, work: Callable[[pd.DataFrame], Any]) -> Any:
    """A lazy Dask result of some work on each partition."""
    require_whole_sequences(frame, sequence)
    result = frame.map_partitions(work, meta=work(frame._meta), enforce_metadata=False)
    return result.clear_divisions() if sequence else result
