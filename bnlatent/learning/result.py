"""What a fit returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from bnlatent.data.rows import Rows
from bnlatent.learning.labels.naming import Rule
from bnlatent.learning.run import FitOptions
from bnlatent.learning.zeros import Held
from bnlatent.network.counting import count
from bnlatent.network.network import Network
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError


class Text(str):
    """Text that a prompt or a notebook shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


class Source(NamedTuple):
    """The frame that was fitted, and what picks from it the row behind each of the fit's rows."""

    frame: pd.DataFrame
    positions: Any
    used: list[int]
    """The positions of the columns that the fit read."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle is passed around, so it holds no other columns, and no names from the index."""
        frame = self.frame.iloc[:, self.used]
        if frame.index.dtype.kind not in "iu":
            frame = frame.reset_index(drop=True)
        frame.attrs = {}
        return Source, (frame, self.positions, list(range(len(self.used))))


class Size(NamedTuple):
    n: float
    cases: int
    """Rows or sequences, whatever their weights."""
    rows: int


@dataclass(frozen=True, eq=False)
class Fit:
    network: Network
    log_likelihood: float
    """Of the tables in `network`. NaN after an approximate method, as are `aic` and `bic`."""
    elbo: float | None
    """After an approximate method, a lower bound on the log-likelihood."""
    objective: float
    converged: bool
    interrupted: bool
    history: list[float] = field(repr=False)
    """The objective at the start of the winning run and after each of its iterations."""
    histories: list[Floats] = field(repr=False)
    """The same for every run, in the component that was hardest to search."""
    e_steps: int
    """Over all runs and components."""
    tries: int
    hits: int
    """How many of the search's tries reached the best value, in the component where fewest did."""
    findings: list[str]
    collapsed: bool
    """Whether a Gaussian's variance has shrunk to nothing, which leaves no AIC or BIC."""
    held_zeros: Held = field(repr=False)
    idle_parameters: int = field(repr=False)
    """Those of table rows that the inputs never select."""
    labels: dict[str, Rule] = field(repr=False)
    options: FitOptions = field(repr=False)
    rows: Rows = field(repr=False)
    source: Source | None = field(default=None, repr=False)
    whole: Size | None = field(default=None, repr=False)
    """Where `rows` are only a sample of partitioned data, the size of all of it."""

    @cached_property
    def n(self) -> float:
        """The total weight of the rows that observe something."""
        if self.whole is not None:
            return self.whole.n
        return float(self.rows.weights.sum(where=self.rows.any_seen(self.network.modelled)))

    @property
    def sequences(self) -> int | None:
        """How many were fitted, or None if the rows are independent."""
        if self.rows.first is None:
            return None
        return self.whole.cases if self.whole else int(self.rows.first.sum())

    @property
    def steps(self) -> int | None:
        """Of all the sequences, with those that were skipped or observe nothing."""
        if self.rows.first is None:
            return None
        return self.whole.rows if self.whole else len(self.rows)

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    @cached_property
    def parameters(self) -> int:
        return count(self.network).total - self.idle_parameters

    @cached_property
    def constrained(self) -> Network:
        """The fitted network, with the zeros that were held as constraints."""
        return self.network.with_held_zeros(self.held_zeros) if self.held_zeros else self.network

    def criterion(self, penalty: float) -> float:
        """Minus twice the log-likelihood, plus a penalty for each parameter."""
        return math.nan if self.collapsed else penalty * self.parameters - 2 * self.log_likelihood

    @property
    def aic(self) -> float:
        return self.criterion(2)

    @property
    def bic(self) -> float:
        return self.criterion(math.log(self.n))

    @property
    def counts_cases(self) -> bool:
        """Whether each weight is a number of independent cases."""
        return self.rows.has_counts and not self.options.sampling_weights

    @property
    def is_lone_best(self) -> bool:
        """Whether only one of many tries reached the best value."""
        return self.tries > 4 and self.hits == 1

    @property
    def has_prior(self) -> bool:
        return self.objective != (self.log_likelihood if self.elbo is None else self.elbo)

    @property
    def has_standard_errors(self) -> bool:
        return self.converged and self.elbo is None and self.whole is None

    def summary(self) -> str:
        """The fit's figures, and in words whatever bears on trusting it."""
        from bnlatent.reporting.summary import summary

        return Text(summary(self))

    def standard_errors(
        self, node: str, initial: bool = False, *, robust: bool | None = None, cluster: Any = None
    ) -> pd.DataFrame:
        """Shaped like the node's table. Where an error does not apply it is NaN, with a warning.

        robust: use the sandwich, which does not rely on the model being true.
        cluster: a column's name, or an array, that groups rows that were sampled together.
        """
        from bnlatent.assessment.estimates import standard_errors

        return standard_errors(self, node, initial, robust, cluster)

    def intervals(
        self,
        node: str | None = None,
        level: float = 0.95,
        *,
        robust: bool | None = None,
        cluster: Any = None,
    ) -> pd.DataFrame:
        """A row for each cell of a node's table, or of all: estimate, error, interval and note."""
        from bnlatent.assessment.estimates import intervals

        return intervals(self, node, level, robust, cluster)

    def _repr_html_(self) -> str:
        from bnlatent.reporting.notebook import fit_html

        return fit_html(self)


def require_fit(fit: object) -> None:
    if not isinstance(fit, Fit):
        raise BnlatentError(f"Expected the result of bl.fit, but got a {type(fit).__name__}.")


def require_exact_fit(fit: Fit, subject: str) -> None:
    require_fit(fit)
    if fit.elbo is not None:
        raise BnlatentError(
            f"Exact inference is needed for {subject}, and this fit is approximate."
        )
    if fit.whole is not None:
        raise BnlatentError(f"Rows in memory are needed for {subject}. Fit a sample of them.")
