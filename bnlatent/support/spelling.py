"""A value as the name of a state."""

from typing import Any

import numpy as np


def text_of(value: Any) -> str:
    """A whole float loses its point, since blanks turn a column of integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)
