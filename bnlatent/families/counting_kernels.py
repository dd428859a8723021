"""Kernels for families whose log-likelihood is linear in a row's features."""

from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import kernel


@kernel
def score(
    features: Floats, constants: Floats, base: Ints, offsets: Ints, natural: Floats, out: Floats
) -> None:
    for row in range(len(base)):
        first, second = features[row, 0], features[row, 1]
        for cell in range(len(offsets)):
            at = base[row] + offsets[cell]
            # A feature of zero must not meet the logarithm of zero.
            terms = (first * natural[at, 0] if first else 0.0) + constants[row]
            out[row, cell] = terms + (second * natural[at, 1] if second else 0.0)


@kernel
def gather(features: Floats, base: Ints, offsets: Ints, flows: Floats, totals: Floats) -> None:
    for row in range(len(base)):
        for cell in range(len(offsets)):
            at = base[row] + offsets[cell]
            totals[at, 0] += flows[row, cell] * features[row, 0]
            totals[at, 1] += flows[row, cell] * features[row, 1]
