"""Keeps the best network so far in a file, and takes a fit up from it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bnlatent.formats.authorship import refuse_typed_network
from bnlatent.formats.declaration import declaration_of
from bnlatent.formats.files import load, save
from bnlatent.learning.model import Iterate, Model
from bnlatent.network.network import BayesNet
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError
from bnlatent.support.files import PathLike, suffix_of

_LEAST_SECONDS = 1.0  # between saves; nobody misses less work than that
_PAUSE_PER_SAVE = 20  # so that saving takes at most a twentieth of the time


@dataclass
class _Watch:
    labelled: Callable[[Iterate], Floats]
    best: Iterate | None
    is_saved: bool = False


class Checkpoint:
    def __init__(self, path: PathLike, network: BayesNet) -> None:
        if suffix_of(path) not in (".yaml", ".yml", ""):
            raise BnlatentError(f"{path}: a checkpoint must hold all of a network. Name it .yaml.")
        self._path, self._network = path, network
        self._earlier: dict[BlockId, Floats] = {}
        if Path(path).exists():
            found = load(path)
            if name := _first_difference(network, found):
                raise BnlatentError(
                    f"{path} is the checkpoint of a different network: node {name!r} differs. "
                    "Name another file, or delete this one to start afresh."
                )
            refuse_typed_network(path)
            self._earlier = {b.id: b.table for b in found.blocks() if b.table is not None}
        self._tables = dict(self._earlier)
        self._watched: dict[Model, _Watch] = {}
        self._lock, self._due = threading.Lock(), 0.0

    def resumed(self, model: Model) -> Floats | None:
        if not self._earlier.keys() >= model.layout.blocks.keys():
            return None
        return np.concatenate([self._earlier[key].ravel() for key in model.layout.blocks])

    def watch(self, model: Model, labelled: Callable[[Iterate], Floats]) -> None:
        """Take this model's steps from now on, in place of any others' for the same tables."""
        theta = self.resumed(model)
        watch = _Watch(labelled, None if theta is None else model.iterate_at(theta))
        with self._lock:
            others = {m: w for m, w in self._watched.items() if m.layout is not model.layout}
            self._watched = others | {model: watch}

    def offer(self, model: Model, iterate: Iterate) -> None:
        with self._lock:
            watch = self._watched.get(model)
            if watch and (watch.best is None or iterate.merit >= watch.best.merit):
                watch.best, watch.is_saved = iterate._replace(warm_start=None), False
            if time.monotonic() >= self._due:
                self._save_best()

    def _save_best(self) -> None:
        began, tables = time.monotonic(), dict[BlockId, Floats]()
        for model, watch in self._watched.items():
            if watch.best and not watch.is_saved and watch.best.objective > -np.inf:
                tables |= model.layout.tables(watch.labelled(watch.best))
                watch.is_saved = True
        if tables:
            self._tables |= tables
            save(self._network.with_tables(self._tables), self._path)
            now = time.monotonic()
            self._due = now + max(_LEAST_SECONDS, _PAUSE_PER_SAVE * (now - began))


def _first_difference(ours: BayesNet, theirs: BayesNet) -> str | None:
    def declared(network: BayesNet) -> dict[str, dict[str, Any]]:
        values = ("table", "initial", "prior_table", "description")
        nodes = declaration_of(network)["nodes"].items()
        return {name: {k: v for k, v in node.items() if k not in values} for name, node in nodes}

    first, second = declared(ours), declared(theirs)
    for name in (name for name in first | second if first.get(name) != second.get(name)):
        return name
    for block in (block for block in ours.blocks() if block.stated):
        pairs: Any = zip(block.knowledge[:3], theirs.block(*block.id).knowledge[:3], strict=True)
        if not all(a is b or np.allclose(a, b, rtol=1e-9) for a, b in pairs):
            return block.owner
    return None
