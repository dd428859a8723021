"""From arguments to networks and their nodes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import bnlatent as bl
from bnlatent.cli.reading import Reader
from bnlatent.support.handles import opened

if TYPE_CHECKING:
    from bnlatent.network.network import BayesNet


def is_example(argument: str) -> bool:
    path = Path(argument)
    return not path.is_file() and not path.suffix and path.name == argument


def network_from(argument: str, encoding: str = "utf-8") -> "BayesNet":
    return opened(bl.example(argument) if is_example(argument) else bl.load(argument, encoding))


def labelled_networks(arguments: Iterable[str], reader: Reader) -> "dict[str, BayesNet]":
    """Networks under their files' names. A node is hidden or observed in those that have it."""
    paths = list(arguments)
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    labels = stems if len(set(stems)) == len(set(paths)) else paths
    networks = {label: network_from(path) for label, path in zip(labels, paths, strict=True)}
    if not reader.hide and not reader.observe:
        return networks
    from bnlatent.data.coding import marked_where_present

    return marked_where_present(networks, reader.description(*networks.values()))
