"""The ways to find a posterior."""

from dataclasses import dataclass

from bnlatent.support.errors import BnlatentError, require_whole, suggestion

METHODS = ("exact", "variational", "gibbs")


@dataclass(frozen=True)
class Method:
    name: str = "exact"
    draws: int = 1000
    """Of Gibbs sampling, for each row."""
    seed: int | None = 0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in METHODS:
            hint = suggestion(str(self.name), METHODS, "methods")
            raise BnlatentError(f"There is no method {self.name!r}. {hint}")
        require_whole("draws", self.draws, 1)


EXACT = Method()
