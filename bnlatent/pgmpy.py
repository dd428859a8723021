"""Our EM as a pgmpy estimator: `model.fit(frame, estimator=bnlatent.pgmpy.EM())`."""

from typing import Any

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE
from pgmpy.parameter_estimator.base import DiscreteParameterEstimator

from bnlatent.formats.pgmpy_bridge import table_of_cpd
from bnlatent.learning.fitting import fit
from bnlatent.learning.run import MAX_ITER, TOL
from bnlatent.network.network import Network
from bnlatent.network.node import Block, Node
from bnlatent.network.tables import nested_table
from bnlatent.support.errors import BnlatentError
from bnlatent.support.spelling import text_of


class EM(DiscreteParameterEstimator):  # type: ignore[misc]
    """Takes the arguments of `DiscreteEM`, and also blanks and `sample_weight`.

    After fitting, `fit_` holds the whole result, with its summary.
    """

    _tags = {"supports_latent_variables": True, "supports_weighted_data": True}  # noqa: RUF012

    def __init__(
        self,
        state_names: dict[Any, list[Any]] | None = None,
        latent_card: dict[Any, int] | None = None,
        m_step_estimator: Any = None,
        max_iter: int | None = None,
        atol: float | None = None,
        n_jobs: int = 1,
        batch_size: int = 1000,
        seed: int | None = None,
        init_cpds: dict[Any, Any] | str | None = None,
        show_progress: bool = True,
        starts: int | None = None,
    ) -> None:
        self.latent_card, self.m_step_estimator, self.init_cpds = (
            latent_card,
            m_step_estimator,
            init_cpds,
        )
        self.max_iter, self.atol, self.seed, self.starts = max_iter, atol, seed, starts
        self.n_jobs, self.batch_size, self.show_progress = n_jobs, batch_size, show_progress
        super().__init__(state_names=state_names)

    def fit(self, model: Any, data: pd.DataFrame, sample_weight: Any = None) -> "EM":
        hidden = {
            n for n in model.nodes if n in model.latents or (n in data and data[n].isna().all())
        }
        states = self.state_names_ = {
            name: self._states(name, data, name in hidden) for name in model.nodes
        }
        parents = {name: sorted(model.predecessors(name), key=str) for name in model.nodes}
        network = Network(
            Node(
                str(n),
                tuple(map(text_of, states[n])) or None,
                tuple(map(str, parents[n])),
                hidden=n in hidden,
            )
            for n in model.nodes
        )
        priors = {str(n): {"knowledge": self._prior(n, network)} for n in model.nodes if states[n]}
        self.fit_ = fit(
            self._started(network.changed(priors)),
            data,
            None if sample_weight is None else np.asarray(sample_weight),
            sampling_weights=False,
            seed=self.seed or 0,
            starts=self.starts or (None if self.init_cpds is None else 1),
            accelerate=self.init_cpds is None or self.max_iter is None,
            max_iter=MAX_ITER if self.max_iter is None else self.max_iter,
            tol=TOL if self.atol is None else min(self.atol, TOL),
            progress=self.show_progress,
        )
        self.parameters_ = [
            TabularCPD(
                name,
                len(states[name]),
                self.fit_.network.values(str(name)).T.copy(),
                parents[name],
                [len(states[parent]) for parent in parents[name]],
                {each: states[each] for each in (name, *parents[name])},
            )
            for name in model.nodes
        ]
        return self

    def _states(self, name: Any, data: pd.DataFrame, is_hidden: bool) -> list[Any]:
        """The user's own objects, so that an integer state stays an integer."""
        card = (self.latent_card or {}).get(name)
        if name in (self.state_names or {}):
            if card not in (None, len(self.state_names[name])):
                raise BnlatentError(f"state_names and latent_card disagree on {name!r}. Give one.")
            return list(self.state_names[name])
        if is_hidden and isinstance(self.init_cpds, dict) and name in self.init_cpds:
            return list(self.init_cpds[name].state_names[name])
        if is_hidden or name not in data:
            return list(range(card or 2))
        found = sorted(data[name].dropna().unique().tolist())
        return [
            int(each) if isinstance(each, float) and each.is_integer() else each for each in found
        ]

    def _prior(self, name: Any, network: Network) -> dict[str, Any]:
        estimator, block = self.m_step_estimator, network.block(str(name))
        if estimator is None or type(estimator) is DiscreteMLE:
            return {}
        if type(estimator) is not DiscreteBayesianEstimator:
            raise BnlatentError(
                "m_step_estimator must be DiscreteMLE or DiscreteBayesianEstimator."
            )
        return {"prior": _pseudo_counts(estimator, name, block)}

    def _started(self, network: Network) -> Network:
        if isinstance(self.init_cpds, dict):
            cpds = self.init_cpds.values()
            return network.with_tables(
                {(str(c.variable), "table"): table_of_cpd(c, network) for c in cpds}
            )
        if self.init_cpds not in (None, "random", "uniform"):
            raise BnlatentError("init_cpds must be a dictionary of CPDs, 'random' or 'uniform'.")
        blocks = network.blocks() if self.init_cpds == "uniform" else []
        return network.with_tables(
            {b.id: np.full(b.dimensions, 1 / b.dimensions[1]) for b in blocks}
        )


def _pseudo_counts(estimator: Any, name: Any, block: Block) -> Any:
    kind, (rows, columns) = estimator.prior_type.lower(), block.dimensions
    given = {
        "k2": 1,
        "bdeu": estimator.equivalent_sample_size,
        "dirichlet": estimator.pseudo_counts,
    }
    if kind not in given:
        raise BnlatentError(f"prior_type must be K2, BDeu or dirichlet, not {kind!r}.")
    own = given[kind].get(name) if isinstance(given[kind], dict) else given[kind]
    counts = np.asarray(0 if own is None else own, float) / (
        rows * columns if kind == "bdeu" else 1
    )
    if counts.ndim and counts.shape != (columns, rows):
        raise BnlatentError(f"The pseudo_counts of {name!r} must have the shape {(columns, rows)}.")
    return nested_table(counts.T, block) if counts.ndim else float(counts)
