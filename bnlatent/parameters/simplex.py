"""The M-step for rows of probabilities, all of a model's rows at once."""

from bnlatent.families.estimator import UNREACHED
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import kernel, routine

_VANISHED = 1e-100  # a smaller probability becomes 0, before products of it turn denormal
_AT_LOWER = -1.0


@kernel
def maximise(
    counts: Floats, rows: Ints, bounds: Floats, theta: Floats, result: Floats, totals: Floats
) -> None:
    """Write each row's most likely probabilities within their (lower, upper) bounds, and its total
    count. A row is its start, its stop, and whether it has bounds. One without counts stays put."""
    for row in range(len(rows)):
        start, stop = rows[row, 0], rows[row, 1]
        total = 0.0
        for cell in range(start, stop):
            total += counts[cell]
        for cell in range(start, stop):
            share = counts[cell] / total if total > UNREACHED else theta[cell]
            result[cell] = share if share > _VANISHED else 0.0
            totals[cell] = total
        if rows[row, 2]:
            _bound(result, theta, bounds, start, stop)


@routine
def _bound(shares: Floats, theta: Floats, bounds: Floats, start: int, stop: int) -> None:
    """The maximum is each share times one factor, held within bounds; this finds the factor.

    Each pass spreads the mass that is left over the open cells, and pegs those on the side that is
    violated more (Bitran and Hax, 1981). A cell without a count gets mass only if no other can.
    Until the end, -1 marks a cell at its lower bound and -2 one at its upper.
    """
    for cell in range(start, stop):
        shares[cell] = max(shares[cell], _VANISHED * _VANISHED * (theta[cell] + _VANISHED))
        if bounds[0, cell] == bounds[1, cell]:
            shares[cell] = _AT_LOWER
    left = 1.0
    for cell in range(start, stop):
        left -= bounds[0, cell] if shares[cell] < 0 else 0.0
    while True:
        total = under = over = 0.0
        for cell in range(start, stop):
            total += max(shares[cell], 0.0)
        for cell in range(start, stop):
            if shares[cell] > 0:
                under += max(bounds[0, cell] - shares[cell] / total * left, 0.0)
                over += max(shares[cell] / total * left - bounds[1, cell], 0.0)
        if not (under > 0 or over > 0):
            break
        side, mass = 0 if under >= over else 1, left
        for cell in range(start, stop):
            excess = (shares[cell] / total * mass - bounds[side, cell]) * (2 * side - 1)
            if shares[cell] > 0 and excess > 0:
                shares[cell] = _AT_LOWER - side
                left -= bounds[side, cell]
    for cell in range(start, stop):
        share = shares[cell] / total * left
        share = share if share > _VANISHED else 0.0
        shares[cell] = bounds[int(_AT_LOWER - shares[cell]), cell] if shares[cell] < 0 else share
