"""What a fit returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from bnlatent.data.rows import Rows
from bnlatent.learning.labels import Rule
from bnlatent.learning.run import Options
from bnlatent.network.counting import count
from bnlatent.network.network import Network


class Text(str):
    """Text that a prompt or a notebook shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, eq=False)
class Fit:
    network: Network
    log_likelihood: float
    """Of the tables in `network`."""
    objective: float
    converged: bool
    interrupted: bool
    history: list[float] = field(repr=False)
    """The objective at the start of the winning run and after each of its iterations."""
    e_steps: int
    """Over all runs and pieces."""
    tries: int
    hits: int
    """How many of the search's tries reached the best value, in the piece where fewest did."""
    findings: list[str]
    labels: dict[str, Rule] = field(repr=False)
    options: Options = field(repr=False)
    rows: Rows = field(repr=False)

    @cached_property
    def n(self) -> float:
        """The total weight of the rows that observe something."""
        modelled = (name for name in self.network if not self.network[name].input)
        return float(self.rows.weights.sum(where=self.rows.any_seen(modelled)))

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    @cached_property
    def parameters(self) -> int:
        return count(self.network).total

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.parameters * math.log(self.n) - 2 * self.log_likelihood

    def summary(self) -> str:
        """The fit's figures, and in words whatever bears on trusting it."""
        from bnlatent.reporting.summary import summary

        return Text(summary(self))
