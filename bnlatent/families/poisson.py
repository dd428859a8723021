"""A count of events. A row of the table is its mean."""

from dataclasses import dataclass

import numpy as np

from bnlatent.families.base import Family, Knowledge, Shape, product_terms, refuse_rows, spread_out
from bnlatent.families.counts import CountLikelihood, log_factorial, mean_over_settings, not_counts
from bnlatent.families.likelihood import UNREACHED, Estimator, Likelihood, Observations, Update
from bnlatent.support.arrays import Bools, Floats


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    is_numeric = is_whole = True

    def columns(self, shape: Shape) -> tuple[str, ...]:
        return ("mean",)

    def count(self, shape: Shape) -> tuple[int, str]:
        return self.dimensions(shape)[0], " × ".join([*product_terms(shape.parent_sizes), "1"])

    def checked(self, table: Floats, shape: Shape) -> Floats:
        refuse_rows(table < 0, "is negative. A mean count is 0 or more.")
        return table

    def checked_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        refuse_rows(upper < 0, "make a mean count negative.")
        return np.maximum(lower, 0), upper

    def wrong_values(self, values: Floats, extras: Floats | None) -> tuple[Bools, str]:
        return not_counts(values[:, 0]), "is not a count. A count is a whole number, 0 or more."

    def positions(self, table: Floats, shape: Shape) -> Floats:
        return spread_out(table)

    def generic(self, shape: Shape, rng: np.random.Generator) -> Floats:
        return rng.uniform(0.5, 8, self.dimensions(shape))

    def gradient(self, table: Floats, statistics: Floats) -> Floats:
        return np.asarray(statistics[:, 1:] / np.maximum(table, 1e-300) - statistics[:, :1])

    def drawn_prior(self, prior: Floats, confidence: float, rng: np.random.Generator) -> Floats:
        return rng.standard_gamma(confidence * prior) / confidence

    def likelihood(self, shape: Shape, seen: Observations) -> Likelihood:
        features = np.column_stack([np.ones(len(seen)), seen.values])
        constants = -log_factorial(seen.values[:, 0])
        return CountLikelihood(
            shape, seen, features, constants, lambda m: np.hstack([-m, np.log(m)])
        )

    def estimator(self, shape: Shape, knowledge: Knowledge, seen: list[Observations]) -> Estimator:
        return _Means(knowledge, seen)

    def sample(
        self, table: Floats, shape: Shape, seen: Observations, rng: np.random.Generator
    ) -> Floats:
        return rng.poisson(table[seen.settings(shape)[0]]) * 1.0

    def expected(self, table: Floats, shape: Shape, seen: Observations, chances: Floats) -> Floats:
        return mean_over_settings(table[:, 0], shape, seen, chances)[:, None]


class _Means(Estimator):
    def __init__(self, knowledge: Knowledge, seen: list[Observations]) -> None:
        self.knowledge = knowledge
        self._values = np.concatenate([*(each.values[:, 0] for each in seen), [1.0]])
        weights = np.concatenate([*(each.weights for each in seen), [UNREACHED]])
        self._chances = weights / weights.sum()
        self._mean = float(self._values @ self._chances)
        self.scale = np.full(knowledge.lower.shape, np.sqrt(self._mean) + 1e-4)

    def start(self, rng: np.random.Generator | None) -> Floats:
        if rng is None:
            return np.full_like(self.scale, self._mean)
        drawn = rng.choice(self._values, self.scale.shape, p=self._chances)
        return np.asarray(drawn + self.scale * rng.uniform(0.05, 0.5, drawn.shape))

    def with_prior(self, table: Floats, statistics: Floats) -> Floats:
        prior, confidence = self.knowledge[2:]
        return statistics if prior is None else statistics + confidence * np.insert(prior, 0, 1, 1)

    def update(self, table: Floats, statistics: Floats) -> Update:
        lower, upper, prior, confidence = self.knowledge
        (cases, events), log_prior = np.hsplit(self.with_prior(table, statistics), 2), 0.0
        if prior is not None:
            with np.errstate(divide="ignore"):
                logs = np.log(np.divide(table, prior, out=np.ones_like(table), where=prior > 0))
            log_prior = confidence * float((prior * logs + prior - table)[lower < upper].sum())
        means = np.divide(events, cases, out=table.copy(), where=cases > UNREACHED)
        return Update(np.clip(means, lower, upper), statistics[:, 0], log_prior)

    def valid(self, table: Floats) -> Floats | None:
        lower, upper = self.knowledge[:2]
        return None if ((table < 0) & (lower == 0)).any() else np.clip(table, lower, upper)

    def fisher_product(self, table: Floats, statistics: Floats, move: Floats, undo: bool) -> Floats:
        cases = statistics[:, :1] + self.knowledge.confidence + 1e-12
        information = cases / (table + 1e-12 * self.scale)
        return move / information if undo else move * information
