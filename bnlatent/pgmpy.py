"""Our EM as a pgmpy estimator: `model.fit(frame, estimator=bnlatent.pgmpy.EM())`.

Values are matched to states here, by equality, as pgmpy matches them. `fit` then gets
categoricals that list exactly the declared states, so it has no text to interpret.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pgmpy import config
from pgmpy.factors.discrete import TabularCPD
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE
from pgmpy.parameter_estimator.base import DiscreteParameterEstimator

import bnlatent as bl
from bnlatent.learning.options import MAX_ITER, TOL
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, listing, require_whole, warn
from bnlatent.support.spelling import text_of

_DEFAULT_LATENT_CARD = 2  # as in DiscreteEM
_BLANK_CODE = -1  # how pandas codes a blank


@dataclass(frozen=True)
class _Variable:
    """A node under pgmpy's names, which are any objects, and under ours, which are text."""

    name: Hashable
    states: list[Any]
    label: str
    state_labels: list[str]
    is_hidden: bool


class EM(DiscreteParameterEstimator):  # type: ignore[misc]
    """Takes the place of pgmpy's `DiscreteEM`, and also uses blanks and `sample_weight`.

    Parameters
    ----------
    state_names : dict, optional
        Some nodes' states, in order. Otherwise a node has the sorted values of its column, and a
        latent has 0, 1, ...
    latent_card : dict, optional
        Some latents' numbers of states. Otherwise `state_names` or `init_cpds` tells, or it is 2.
    m_step_estimator : DiscreteMLE or DiscreteBayesianEstimator, optional
        The second gives its prior.
    max_iter : int, optional
        The most iterations of any one run: 10,000 by default.
    atol : float, optional
        Can only tighten the `tol` of `bl.fit`, which bounds the gain in log-likelihood for a row.
    n_jobs : int
        Has no effect. The environment variable BNLATENT_THREADS sets the threads.
    batch_size : int
        Has no effect.
    seed : int, optional
        Of the random starts: 0 by default.
    init_cpds : dict or {"random", "uniform"}, optional
        A `TabularCPD` for some nodes. One run begins there, in place of the search.
    show_progress : bool
        Whether a long fit shows its progress.
    starts : int, optional
        That many runs in place of the search.

    Attributes
    ----------
    parameters_ : list of TabularCPD
        One for each node, with its parents sorted.
    state_names_ : dict
        Every node's states.
    fit_ : Fit
        The whole result, in which names and states are text.

    Examples
    --------
    >>> data = bl.sample(bl.example("heart-truth"), 1000, missing=0.1)
    >>> model = bl.example("heart-hidden").to_pgmpy()
    >>> model = model.fit(data, estimator=bl.pgmpy.EM(latent_card={"condition": 2}))
    >>> model.get_cpds("condition").state_names["condition"]
    [0, 1]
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
        self.latent_card = latent_card
        self.m_step_estimator = m_step_estimator
        self.max_iter = max_iter
        self.atol = atol
        self.n_jobs = n_jobs
        self.batch_size = batch_size
        self.seed = seed
        self.init_cpds = init_cpds
        self.show_progress = show_progress
        self.starts = starts
        super().__init__(state_names=state_names)

    def fit(self, model: Any, data: pd.DataFrame, sample_weight: Any = None) -> "EM":
        """Learn a CPD for each node. `model.fit` calls this.

        Parameters
        ----------
        model : DiscreteBayesianNetwork or DAG
            Its arcs and latents are used. A node whose column is all blank is latent too.
        data : DataFrame
            From pandas. Only what pandas counts as missing is a blank.
        sample_weight : array, optional
            How many copies of each row there are, by position.

        Returns
        -------
        EM
            This estimator.
        """
        _require_columns(model, data)
        model, weights = self._validate_inputs(model, data, sample_weight=sample_weight)
        variables = self._variables(model, data)
        parents = {
            name: [variables[parent] for parent in _sorted_parents(model, name)]
            for name in variables
        }
        columns = {
            variable.label: _as_categorical(data[name], variable)
            for name, variable in variables.items()
            if not variable.is_hidden
        }
        nodes = {
            variable.label: self._declaration(variable, parents[name])
            for name, variable in variables.items()
        }
        starts = self.starts
        if starts is None and self.init_cpds is not None:
            starts = 1
        self.fit_ = bl.fit(
            bl.Network.from_dict({"nodes": nodes}),
            pd.DataFrame(columns, index=data.index),
            weights=weights,
            sampling_weights=False,
            seed=self.seed or 0,
            starts=starts,
            # So many steps from a given start must be the steps that pgmpy takes.
            accelerate=self.init_cpds is None or self.max_iter is None,
            max_iter=MAX_ITER if self.max_iter is None else self.max_iter,
            tol=TOL if self.atol is None else min(self.atol, TOL),
            progress=self.show_progress and config.SHOW_PROGRESS,
        )
        self.state_names_ = {name: variable.states for name, variable in variables.items()}
        self.parameters_ = [
            _fitted_cpd(self.fit_.network, variable, parents[name])
            for name, variable in variables.items()
        ]
        return self

    def _variables(self, model: Any, data: pd.DataFrame) -> dict[Hashable, _Variable]:
        names = list(model.nodes)
        for name in self._given_cpds():
            if name not in names:
                raise BnlatentError(f"init_cpds has a CPD of {name!r}, which is no node. Drop it.")
        variables = {}
        for name, label in zip(names, _labels(names), strict=True):
            has_values = name in data.columns and bool(data[name].notna().any())
            if has_values and name in model.latents:
                warn(
                    f"The values in column {name!r} are not used, because the node is latent. "
                    "To use them, take it out of the model's latents."
                )
            if not has_values and name not in model.latents:
                warn(f"Column {name!r} is empty, so the node is treated as latent.")
            is_hidden = name in model.latents or not has_values
            states = self._hidden_states(name) if is_hidden else self._states(name, data[name])
            if not states or len(set(states)) < len(states):
                raise BnlatentError(f"state_names must list each state of {name!r} once.")
            variables[name] = _Variable(name, states, label, _labels(states), is_hidden)
        return variables

    def _states(self, name: Hashable, column: "pd.Series[Any]") -> list[Any]:
        """pgmpy sorts the values that occur, whatever categories the column lists."""
        if name in (self.state_names or {}):
            return list(self.state_names[name])
        try:
            values = column.dropna().unique()
        except TypeError:
            raise BnlatentError(f"Column {name!r} holds lists. Give one value a cell.") from None
        try:
            return sorted(values)
        except TypeError:
            raise BnlatentError(
                f"The values in column {name!r} cannot be sorted: {listing(map(repr, values))}. "
                "List them in state_names, or give them one type."
            ) from None

    def _hidden_states(self, name: Hashable) -> list[Any]:
        card = (self.latent_card or {}).get(name)
        if name in (self.state_names or {}):
            if card not in (None, len(self.state_names[name])):
                raise BnlatentError(f"state_names and latent_card disagree on {name!r}. Give one.")
            return list(self.state_names[name])
        if card is not None:
            require_whole(f"The latent_card of {name!r}", card, least=1)
            return list(range(card))
        for cpd in self._given_cpds().values():
            if name in cpd.variables:
                return list(range(len(cpd.state_names[name])))
        return list(range(_DEFAULT_LATENT_CARD))

    def _given_cpds(self) -> dict[Hashable, Any]:
        if self.init_cpds in (None, "random", "uniform"):
            return {}
        if isinstance(self.init_cpds, dict):
            cpds = self.init_cpds.values()
            if all(isinstance(cpd, TabularCPD) for cpd in cpds):
                return {cpd.variable: cpd for cpd in cpds}
        raise BnlatentError("init_cpds must be a dictionary of CPDs, 'random' or 'uniform'.")

    def _declaration(self, variable: _Variable, parents: list[_Variable]) -> dict[str, Any]:
        """The node's entry in a network file."""
        entry: dict[str, Any] = {
            "states": variable.state_labels,
            "parents": [parent.label for parent in parents],
            "hidden": variable.is_hidden,
        }
        settings = math.prod(len(parent.states) for parent in parents)
        shape = (len(variable.states), settings)
        counts = _pseudo_counts(self.m_step_estimator, variable.name, shape)
        if counts.any():
            entry["prior"] = _nested(counts.T, parents) if counts.ndim else float(counts)
        cpd = self._given_cpds().get(variable.name)
        if cpd is not None:
            entry["table"] = _nested(_starting_rows(cpd, variable, parents), parents)
        elif self.init_cpds == "uniform":
            entry["table"] = _nested(np.full(shape, 1 / len(variable.states)).T, parents)
        return entry


def _require_columns(model: Any, data: Any) -> None:
    if not isinstance(data, pd.DataFrame):
        raise BnlatentError(f"data must be a pandas DataFrame, not a {type(data).__name__}.")
    headers = list(data.columns)
    for name in model.nodes:
        if headers.count(name) > 1:
            raise BnlatentError(f"Several columns are named {name!r}. Rename all but one.")
        if name not in headers and name not in model.latents:
            raise BnlatentError(
                f"The data has no column {name!r}. Add it, or add the node to the model's latents."
            )


def _sorted_parents(model: Any, name: Hashable) -> list[Any]:
    parents = list(model.predecessors(name))
    try:
        return sorted(parents)
    except TypeError:  # pgmpy has no order for names of mixed types
        return sorted(parents, key=str)


def _labels(values: Sequence[Any]) -> list[str]:
    """Distinct text for distinct objects. They are numbered if their own text will not do."""
    texts = [text_of(value) for value in values]
    if len(set(texts)) == len(texts) and all(map(_is_plain, texts)):
        return texts
    numbered = [f"{position}: {text!a}" for position, text in enumerate(texts)]
    return [text.replace("{", "(").replace("}", ")") for text in numbered]


def _is_plain(text: str) -> bool:
    """Whether a declaration takes it as it stands. There, braces make a range and _ is a gap."""
    if text.strip() in ("", "_") or not text.isprintable():
        return False
    return "{" not in text and "}" not in text


def _as_categorical(column: "pd.Series[Any]", variable: _Variable) -> "pd.Categorical[str]":
    code_of = {state: code for code, state in enumerate(variable.states)}
    positions, values = pd.factorize(column)
    for value in values:
        if value not in code_of:
            raise BnlatentError(
                f"Column {variable.name!r} has {value!r}, which its state_names lack. "
                "Add it there, or replace it with NaN if it is a blank."
            )
    # A blank's position is -1, which picks the last entry.
    codes = np.array([*(code_of[value] for value in values), _BLANK_CODE])
    return pd.Categorical.from_codes(codes[positions], categories=pd.Index(variable.state_labels))


def _nested(rows: Floats, parents: list[_Variable]) -> Any:
    """A table as it is declared, with one level of keys for each parent."""
    if not parents:
        return rows[0].tolist()
    labels = parents[0].state_labels
    parts = np.split(rows, len(labels))
    return {label: _nested(part, parents[1:]) for label, part in zip(labels, parts, strict=True)}


def _pseudo_counts(estimator: Any, name: Hashable, shape: tuple[int, int]) -> Floats:
    """One number for all cells, or an array with a row for each state as in a CPD."""
    if estimator is None or type(estimator) is DiscreteMLE:
        return np.array(0.0)
    if type(estimator) is not DiscreteBayesianEstimator:
        raise BnlatentError("m_step_estimator must be DiscreteMLE or DiscreteBayesianEstimator.")
    kind = estimator.prior_type.lower()
    if kind == "k2":
        return np.array(1.0)
    if kind == "bdeu":
        return np.asarray(_for_node(estimator.equivalent_sample_size, name) / math.prod(shape))
    if kind != "dirichlet":
        raise BnlatentError(f"prior_type must be K2, BDeu or dirichlet, not {kind!r}.")
    counts = _for_node(estimator.pseudo_counts, name)
    if counts.ndim and counts.shape != shape:
        raise BnlatentError(f"The pseudo_counts of {name!r} must have the shape {shape}.")
    return counts


def _for_node(option: Any, name: Hashable) -> Floats:
    """A node's part of a prior's option. One that is left out has no prior."""
    own = option.get(name) if isinstance(option, dict) else option
    if own is None or np.size(own) == 0:
        return np.array(0.0)
    numbers = np.asarray(own, dtype=float)
    if not np.isfinite(numbers).all() or (numbers < 0).any():
        raise BnlatentError(f"The prior of {name!r} must hold numbers that are not negative.")
    return numbers


def _starting_rows(cpd: Any, variable: _Variable, parents: list[_Variable]) -> Floats:
    """A CPD's values in our order, with a row for each setting of the parents."""
    subject = f"In init_cpds, the CPD of {variable.name!r}"
    axes = [*parents, variable]
    if set(cpd.variables) != {axis.name for axis in axes}:
        wanted = [parent.name for parent in parents]
        raise BnlatentError(f"{subject} must have the node's parents as its evidence: {wanted}.")
    order = [cpd.variables.index(axis.name) for axis in axes]
    values = np.asarray(cpd.values, dtype=float).transpose(order)
    for position, axis in enumerate(axes):
        listed = list(cpd.state_names[axis.name])
        values = values.take(_places_of_states(axis, listed, subject), axis=position)
    rows = values.reshape(-1, len(variable.states))
    totals = rows.sum(axis=1, keepdims=True)
    if not np.isfinite(rows).all() or (rows < 0).any() or (totals == 0).any():
        raise BnlatentError(f"{subject} has a column that is no distribution. Correct it.")
    return np.asarray(rows / totals)  # the CPD may also list states that the data lacks


def _places_of_states(variable: _Variable, listed: list[Any], subject: str) -> list[int]:
    """Where a CPD lists each state: by name, or in order if one side has only numbered them."""
    states = variable.states
    numbered = list(range(len(states)))
    is_same_size = len(listed) == len(states)
    if set(states) <= set(listed) and (is_same_size or not variable.is_hidden):
        return [listed.index(state) for state in states]
    is_unambiguous = variable.is_hidden or set(states).isdisjoint(listed)
    if is_same_size and is_unambiguous and numbered in (states, listed):
        return numbered
    raise BnlatentError(
        f"{subject} gives {variable.name!r} the states {listing(listed)}, but it has "
        f"{listing(states)}. Give the CPD those states."
    )


def _fitted_cpd(network: bl.Network, variable: _Variable, parents: list[_Variable]) -> Any:
    return TabularCPD(
        variable=variable.name,
        variable_card=len(variable.states),
        values=network.table(variable.label).to_numpy().T.copy(),
        evidence=[parent.name for parent in parents],
        evidence_card=[len(parent.states) for parent in parents],
        state_names={each.name: each.states for each in (variable, *parents)},
    )
