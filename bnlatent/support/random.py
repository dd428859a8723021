"""Random numbers from a user's seed."""

import numpy as np

from bnlatent.support.errors import require_whole


def generator(seed: int | None, *purpose: int) -> np.random.Generator:
    """Each purpose gets a stream of its own, so that threads cannot change what it draws."""
    if seed is None:
        return np.random.default_rng()
    require_whole("seed", seed, 0)
    return np.random.default_rng([seed, *purpose])
