"""How much a search may spend. Effort is counted in work, so that a seed fixes the result."""

from dataclasses import dataclass

SECOND = 1.43e9
"""About the work of one core in a second. It only makes the amounts below easy to picture."""

ROUND_ITERATIONS = 450
"""Enough for two tries of a usual model."""

_LONG_WORK = 30 * SECOND  # beyond it a user is waiting, so a search grows ten times more slowly
_LONG_SHARE = 0.1  # which still leaves a vast model one whole try
_VAST_WORK = 0.2 * SECOND  # of an approximate iteration: moves could visit few of the hidden nodes


@dataclass(frozen=True)
class SearchPolicy:
    least_work: float
    """Spent even when tries agree at once, since two can agree on a poor optimum."""
    free_work: float
    """So little that nobody waits for it, so a small model may spend it all."""
    iterations: int
    """What a model may spend where that is more."""

    def allowance(self, work: int) -> float:
        """The most for a model whose iteration takes this much work."""
        wanted = self.iterations * work
        return max(self.free_work, min(wanted, max(_LONG_WORK, _LONG_SHARE * wanted)))

    def suited_to(self, work: int, is_exact: bool) -> "SearchPolicy":
        return QUICK if work > _VAST_WORK and not is_exact else self


THOROUGH = SearchPolicy(least_work=0.08 * SECOND, free_work=SECOND, iterations=1500)
"""For a fit that a user sees."""
QUICK = SearchPolicy(least_work=1, free_work=0, iterations=ROUND_ITERATIONS)
"""For the many fits of a resampling: it stops as soon as two tries agree."""
CLUSTER_ROUND = SearchPolicy(least_work=0, free_work=SECOND / 4, iterations=ROUND_ITERATIONS)
"""For one round over all the clusters of a component, which tests what they find anyway."""
