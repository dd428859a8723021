"""The tables of some blocks as one flat vector, called theta throughout."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlatent.families import Level
from bnlatent.network.network import BayesNet
from bnlatent.network.node import Block, BlockId
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.errors import BnlatentError, listing, suggestion
from bnlatent.support.machine import free_memory
from bnlatent.support.spelling import text_of

_BYTES_PER_CELL = 160  # a fit holds about twenty copies
_MOST_CELLS = 2**29


class Cell(NamedTuple):
    block: Block
    row: int
    column: int
    name: str


def find_cell(network: BayesNet, address: Sequence[Any]) -> Cell:
    """The parameter at (node, its row's keys..., its column)."""
    is_listed = isinstance(address, list | tuple) and len(address) > 0
    node, *keys = map(text_of, address if is_listed else [address])
    block = network.block(node)
    levels = [*block.levels, Level("column", block.family.columns(block.shape))]
    if len(keys) != len(levels):
        example = (node, *(level.labels[-1] for level in levels))
        raise BnlatentError(f"A parameter of {node!r} is written like {example}, not {address}.")
    places = []
    for key, (name, labels) in zip(keys, levels, strict=True):
        if key not in labels:
            raise BnlatentError(f"Node {node!r} has no {name} {key!r}. {suggestion(key, labels)}")
        places.append(labels.index(key))
    sizes = [len(level.labels) for level in levels]
    row, column = divmod(int(np.ravel_multi_index(places, sizes)), sizes[-1])
    return Cell(block, row, column, block.describe_cell(row, column))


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

    def positions(self, keys: Iterable[BlockId]) -> Ints:
        """Where the cells of some blocks lie."""
        return np.asarray(np.r_[tuple(self.spans[key] for key in keys)])


def theta_of(network: BayesNet, nodes: Iterable[str]) -> Floats:
    """The network's own tables for some nodes, as their layout has them."""
    return np.concatenate([[], *(network.values(*b.id).ravel() for b in network.blocks(nodes))])
