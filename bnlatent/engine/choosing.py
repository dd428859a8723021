"""The engine for a method, and a store of those that have been planned for some rows."""

import threading

from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.engine.inference import Inference
from bnlatent.engine.methods import Method
from bnlatent.factors.components import Component
from bnlatent.factors.questions import Subject
from bnlatent.factors.structure import Structure, structure_of
from bnlatent.network.network import BayesNet
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.random import generator


def inference_for(subject: Subject, method: Method, theta: Floats) -> Inference:
    """For questions about tables that are settled."""
    if method.name == "exact":
        return ExactInference(subject)
    from bnlatent.engine.approximate.inference import Gibbs, MeanField

    if method.name == "variational":
        return MeanField(subject, theta)
    return Gibbs(subject, theta, generator(method.seed), method.draws)


class Plans:
    """Exact inference on the components of any network, over one set of rows.

    A component is planned once, so after an edit only those whose shape has changed are planned.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._planned: dict[tuple[Structure, bool], tuple[ExactInference, Ints | slice]] = {}
        self._lock = threading.Lock()

    def of(
        self, network: BayesNet, component: Component, prune: bool = True
    ) -> tuple[ExactInference, Ints | slice]:
        """Inference on the component's distinct rows, and where each of all the rows is there."""
        key = structure_of(network, component.nodes), prune
        if key not in self._planned:
            merged, places = component.rows(network, self.rows)
            inference = ExactInference(Subject(network, merged, component.nodes), prune)
            with self._lock:
                self._planned.setdefault(key, (inference, places))
        return self._planned[key]

    def keep_only(self, network: BayesNet, components: list[Component]) -> None:
        """Let go of the plans that this network does not use."""
        kept = {structure_of(network, component.nodes) for component in components}
        with self._lock:
            self._planned = {key: each for key, each in self._planned.items() if key[0] in kept}
