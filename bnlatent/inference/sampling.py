"""Drawing rows from a network."""

from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.coding import code
from bnlatent.network.network import Network, require_network
from bnlatent.support.arrays import BLANK, code_type
from bnlatent.support.errors import BnlatentError, require_whole
from bnlatent.support.machine import free_memory


def sample(
    network: Network,
    n: int | None = None,
    seed: int | None = 0,
    missing: float = 0.0,
    keep_hidden: bool = False,
    *,
    inputs: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Draw `n` rows, and blank each cell of an observed node with probability `missing`.

    Input nodes take their values from the rows of `inputs`, or else uniformly from their states.
    """
    require_network(network)
    if inputs is not None and n not in (None, len(inputs)):
        raise BnlatentError(f"n is {n} but inputs has {len(inputs):,} rows. Leave n out.")
    n = n if inputs is None else len(inputs)
    require_whole("n", n, 0)
    assert n is not None
    if not 0 <= missing <= 1:
        raise BnlatentError(f"missing is the share of cells to blank, from 0 to 1, not {missing}.")
    if n * (2 * len(network.nodes) + 50) > free_memory():
        raise BnlatentError(f"{n:,} rows do not fit in memory. Draw them in parts, by seed.")
    rng = generator(seed)
    values = _input_values(network, n, inputs, rng)
    for name in network.order:
        node = network[name]
        if not node.input:
            parents = [values[parent] for parent in node.parents]
            shape = network.shape(name)
            values[name] = node.family.sample(network.values(name), shape, parents, n, rng)
    columns = {}
    for node in network.declared():
        if missing and not node.hidden and not node.input:
            values[node.name][rng.random(n) < missing] = BLANK
        if keep_hidden or not node.hidden:
            states = pd.Index(network.states(node.name))
            columns[node.name] = pd.Categorical.from_codes(values[node.name], states)
    return pd.DataFrame(columns, pd.RangeIndex(n) if inputs is None else inputs.index, copy=False)


def generator(seed: int | None, *purpose: int) -> np.random.Generator:
    if seed is None:
        return np.random.default_rng()
    require_whole("seed", seed, 0)
    return np.random.default_rng([seed, *purpose])


def _input_values(
    network: Network, n: int, inputs: pd.DataFrame | None, rng: np.random.Generator
) -> dict[str, Any]:
    nodes = [node for node in network.declared() if node.input]
    if inputs is not None and nodes:
        return dict(code(Network(nodes), inputs, needs_inputs=True).rows.codes)
    sizes = {node.name: len(network.states(node.name)) for node in nodes}
    return {
        name: rng.integers(size, size=n).astype(code_type(size)) for name, size in sizes.items()
    }
