"""The tables of some blocks as one flat vector, called theta throughout."""

from collections.abc import Iterable

import numpy as np

from bnlatent.network.network import Network
from bnlatent.network.node import Block, BlockId
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.machine import free_memory

_BYTES_PER_CELL = 160  # a fit holds about twenty copies
_MOST_CELLS = 2**29


class Layout:
    """Where each block's table lies in theta."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = {block.id: block for block in blocks}
        self.dimensions = {key: block.dimensions for key, block in self.blocks.items()}
        self.spans: dict[BlockId, slice] = {}
        self.size = 0
        for key, (rows, columns) in self.dimensions.items():
            self.spans[key] = slice(self.size, self.size + rows * columns)
            self.size += rows * columns
        if self.size > 2**20 and self.size > min(free_memory() // _BYTES_PER_CELL, _MOST_CELLS):
            cells = {key[0]: span.stop - span.start for key, span in self.spans.items()}
            largest = [name for name in cells if cells[name] * 10 > max(cells.values())]
            raise BnlatentError(
                f"The tables of {listing(map(repr, largest))} have {self.size:,} cells, too many "
                "for memory. Use fewer parents or states, or a family such as noisy-or."
            )

    def table(self, theta: Floats, key: BlockId) -> Floats:
        """A block's part of theta, or of any vector like it, as a view."""
        return theta[self.spans[key]].reshape(self.dimensions[key])

    def tables(self, theta: Floats) -> dict[BlockId, Floats]:
        return {key: self.table(theta, key) for key in self.spans}

    def positions(self, part: "Layout") -> Ints:
        """Where the cells of a layout of some of these blocks lie in this one."""
        return np.asarray(np.r_[tuple(self.spans[key] for key in part.spans)])

    def theta_of(self, network: Network) -> Floats:
        return np.concatenate([[], *(network.values(*key).ravel() for key in self.spans)])
