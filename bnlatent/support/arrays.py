"""Short names for array types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[Any]
"""Integers of any width."""
Bools: TypeAlias = NDArray[np.bool_]

BLANK = -1
"""The code of a cell that was not observed."""


def code_type(states: int) -> np.dtype[Any]:
    """The narrowest signed type that holds the codes of this many states."""
    return np.min_scalar_type(-max(states, 1))
