"""Observed children of the same parents, taken together as one child with many states.

Rows show far fewer patterns over a few children than there are rows. Each pattern's product is
worked out once an iteration, and a row then looks up one bundle in place of several children.
"""

from dataclasses import dataclass

import numpy as np

from bnlatent.support.arrays import Ints, code_type
from bnlatent.support.machine import in_parallel

FEWEST_SIBLINGS = 4
"""Fewer children fit, with their parent's table, in the inputs that a sweep keeps in registers."""

_CACHED_CELLS = 2**18  # 2 MB: rows look bundles up at random, so all should stay in the cache
_ROWS_PER_PATTERN = 6  # a pattern costs a product each way, which several rows must repay
_MOST_PAIRS = 2**21  # finding those that occur takes an array with a cell for each
_TOO_FEW_TO_SIFT = 16  # keeping so few pairs costs less than a pass over the rows to drop some
_ROWS_FOR_THREADS = 20_000  # with fewer, a merge is over before a thread has taken it up


@dataclass(eq=False)
class Bundle:
    codes: Ints
    """Each row's pattern."""
    patterns: int
    address: int = -1
    """Where its (pattern, parent setting) cells lie."""
    halves: "tuple[tuple[Bundle, Ints], ...]" = ()
    """The two bundles that it is made of, each with the pattern that is part of each of its own."""


def bundled(children: list[Bundle], settings: int, open_settings: int) -> list[Bundle]:
    """Merge neighbours for as long as that saves work and the result stays in the cache.

    Of the parents' `settings`, a row leaves at most `open_settings` possible.
    """
    worthwhile = len(children[0].codes) * open_settings // (settings * _ROWS_PER_PATTERN)
    done: list[Bundle] = []
    while len(children) > 1:
        # Merging halves the number of bundles, so each may have twice its share of the cache.
        cacheable = 2 * _CACHED_CELLS // (settings * (len(children) + len(done)))
        most = min(worthwhile, cacheable)
        pairs = [(children[at], children[at + 1], most) for at in range(0, len(children) - 1, 2)]
        each = in_parallel if len(children[0].codes) > _ROWS_FOR_THREADS else map
        results = each(lambda pair: _merged(*pair), pairs)
        children = children[2 * len(pairs) :]
        for pair, result in zip(pairs, results, strict=True):
            if result:
                children.append(result)
            else:
                done += pair[:2]
    return done + children


def _merged(left: Bundle, right: Bundle, most: int) -> Bundle | None:
    """None if it would have more than `most` patterns."""
    pairs = left.patterns * right.patterns
    if pairs > _MOST_PAIRS or max(left.patterns, right.patterns) > most:
        return None
    codes = left.codes.astype(code_type(pairs + 1)) * right.patterns + right.codes
    seen = np.arange(pairs)
    if pairs > _TOO_FEW_TO_SIFT:
        codes = codes.astype(np.intp)
        occurs = np.bincount(codes, minlength=pairs) > 0
        seen = np.flatnonzero(occurs)
        new_codes = (occurs.cumsum() - 1).astype(code_type(len(seen)))
        codes = new_codes[codes]
    if len(seen) > most:
        return None
    halves = (left, seen // right.patterns), (right, seen % right.patterns)
    left.codes = right.codes = codes[:0].copy()  # rows no longer look the halves up
    return Bundle(codes, len(seen), halves=halves)
