"""The M-step for rows of probabilities, all of a model's rows at once."""

from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import kernel

UNREACHED = 1e-60
"""A smaller expected count is what the sweeps' floor leaves behind, not data."""

_VANISHED = 1e-100


@kernel
def maximise(counts: Floats, edges: Ints, theta: Floats, result: Floats, totals: Floats) -> None:
    """Write each row's most likely probabilities, and its total count.

    A row lies from edges[row, 0] to edges[row, 1]. One that no data reached stays as it is.
    """
    for row in range(len(edges)):
        start, stop = edges[row, 0], edges[row, 1]
        total = 0.0
        for cell in range(start, stop):
            total += counts[cell]
        for cell in range(start, stop):
            share = counts[cell] / total if total > UNREACHED else theta[cell]
            result[cell] = share if share > _VANISHED else 0.0
            totals[cell] = total
