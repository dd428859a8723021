"""Kernels for families whose log-likelihood is linear in a row's two features.

Under each setting of its unobserved parents, a row uses table row `base[row] + offsets[setting]`.
"""

from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import kernel


@kernel
def write_logs(
    features: Floats, constants: Floats, base: Ints, offsets: Ints, natural: Floats, out: Floats
) -> None:
    """Write each (row, setting)'s log-likelihood, from the table rows' `natural` parameters."""
    for row in range(len(base)):
        first, second = features[row, 0], features[row, 1]
        for setting in range(len(offsets)):
            table_row = base[row] + offsets[setting]
            # A feature of zero must not meet the logarithm of zero.
            terms = (first * natural[table_row, 0] if first else 0.0) + constants[row]
            out[row, setting] = terms + (second * natural[table_row, 1] if second else 0.0)


@kernel
def gather(features: Floats, base: Ints, offsets: Ints, flows: Floats, totals: Floats) -> None:
    """Add the features to each table row's totals, weighted by the (row, setting) flows."""
    for row in range(len(base)):
        for setting in range(len(offsets)):
            table_row = base[row] + offsets[setting]
            totals[table_row, 0] += flows[row, setting] * features[row, 0]
            totals[table_row, 1] += flows[row, setting] * features[row, 1]
