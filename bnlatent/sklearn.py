"""Any network as a scikit-learn estimator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bnlatent.data.coding import marked
from bnlatent.data.frames import as_frame
from bnlatent.data.states import match_states
from bnlatent.formats.files import load
from bnlatent.inference.queries import log_likelihood, posterior
from bnlatent.learning.fitting import fit
from bnlatent.network.network import Network
from bnlatent.network.resizing import with_state_count
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.files import PathLike
from bnlatent.support.spelling import text_of


class LatentNetwork(BaseEstimator):  # type: ignore[misc]
    """Predicts one node from the others.

    network: a network, or the path of its file.
    node: the node to predict; by default the only hidden one. If it is not hidden, `y` may be its
        column, blanks and all. A hidden node ignores `y`, as any clustering does.
    states: a number of states for that node, in place of those declared.
    missing, hidden, observed, decimal: describe the data, as in `fit`.
    """

    def __init__(
        self,
        network: Network | PathLike,
        node: str | None = None,
        states: int | None = None,
        prior: float = 0.0,
        starts: int | None = None,
        seed: int = 0,
        missing: Any = (),
        hidden: Any = (),
        observed: Any = (),
        decimal: str | None = None,
    ) -> None:
        self.network, self.node, self.states = network, node, states
        self.prior, self.starts, self.seed = prior, starts, seed
        self.missing, self.decimal = missing, decimal
        self.hidden, self.observed = hidden, observed

    @property
    def _spelling(self) -> dict[str, Any]:
        return {"missing": self.missing, "decimal": self.decimal}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        if isinstance(self.network, Network) and self.node in set(self.network) - set(
            self.network.hidden
        ):
            tags.estimator_type = "classifier"
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "LatentNetwork":
        network = self.network if isinstance(self.network, Network) else load(self.network)
        network = marked(network, self.hidden, self.observed)
        network.require_static("An estimator of rows", "Use bl.fit with sequence=.")
        self.node_ = self.node or (network.hidden[0] if len(network.hidden) == 1 else None)
        if self.states is not None:
            network = with_state_count(network, self._target(network), self.states)
        frame, weights = (
            self._frame(network, X, y),
            None if sample_weight is None else np.asarray(sample_weight),
        )
        self.fit_ = fit(
            network,
            frame,
            weights,
            sampling_weights=False,
            prior=self.prior,
            starts=self.starts,
            seed=self.seed,
            progress=False,
            **self._spelling,
        )
        self.network_, self.n_features_in_ = self.fit_.network, np.shape(X)[1]
        if self.node_:
            self.classes_ = self._classes(
                self.network_.states(self.node_), None if network[self.node_].hidden else y
            )
            self._order = np.argsort(self.classes_, kind="stable")  # scorers expect sorted classes
            self.classes_ = self.classes_[self._order]
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "network_")
        node, frame = self._target(self.network_), self._frame(self.network_, X, None)
        chances = posterior(
            self.network_, frame.drop(columns=node, errors="ignore"), node, **self._spelling
        )
        return chances.to_numpy()[:, self._order]

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score_samples(self, X: Any, y: Any = None) -> Floats:
        check_is_fitted(self, "network_")
        frame = self._frame(self.network_, X, y)
        if self.node_ and self.node_ not in frame:
            frame = frame.assign(**{self.node_: None})
        return log_likelihood(self.network_, frame, **self._spelling).to_numpy()

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of a row."""
        return float(np.average(self.score_samples(X, y), weights=sample_weight))

    def _target(self, network: Network) -> str:
        if self.node_ is None:
            raise BnlatentError("The network has not just one hidden node. Name one with node=.")
        return network[self.node_].name

    def _frame(self, network: Network, X: Any, y: Any) -> pd.DataFrame:
        """An array's columns are the observed ones in the order declared, less the predicted."""
        if hasattr(X, "schema"):
            X = as_frame(X)
        if not isinstance(X, pd.DataFrame):
            names = [name for name in network.columns if name not in (*network.hidden, self.node_)]
            if np.ndim(X) != 2 or np.shape(X)[1] != len(names):
                raise BnlatentError(
                    f"X must be a frame, or an array with the columns {listing(names)}."
                )
            X = pd.DataFrame(X, columns=pd.Index(names))
        is_labelled = y is not None and self.node_ and not network[self.node_].hidden
        return pd.DataFrame(
            X.assign(**{self.node_: np.asarray(y)}) if is_labelled and self.node_ else X
        )

    @staticmethod
    def _classes(states: tuple[str, ...], y: Any) -> Any:
        """In y's own type where it has them all, and as integers where they are numbered."""
        values = pd.Series([] if y is None else np.asarray(y)).dropna().unique().tolist()
        by_code = dict(
            zip(match_states(list(map(text_of, values)), states).tolist(), values, strict=True)
        )
        if all(code in by_code for code in range(len(states))):
            return np.array([by_code[code] for code in range(len(states))])
        return (
            np.arange(len(states))
            if states == tuple(map(str, range(len(states))))
            else np.array(states)
        )
