"""From arguments to networks and their nodes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import bnlatent as bl
from bnlatent.cli.common import Reader
from bnlatent.support.errors import about

if TYPE_CHECKING:
    from bnlatent.network.network import Network


def node_names(network: "Network", given: Iterable[str]) -> list[str]:
    """An option may be repeated, or hold names with commas between them."""
    return [name for text in given for name in ([text] if text in network else text.split(","))]


def is_example(argument: str) -> bool:
    path = Path(argument)
    return not path.is_file() and not path.suffix and path.name == argument


def network_from(argument: str, encoding: str = "utf-8") -> "Network":
    return bl.example(argument) if is_example(argument) else bl.load(argument, encoding)


def marked_network(argument: str, hide: Iterable[str] = (), encoding: str = "utf-8") -> "Network":
    return hiding(network_from(argument, encoding), hide)


def hiding(network: "Network", hide: Iterable[str]) -> "Network":
    from bnlatent.data.coding import marked

    return marked(network, node_names(network, hide))


def with_states_from(network: "Network", data: str | None, read: Reader) -> "Network":
    if data is None:
        return network
    from bnlatent.data.coding import code

    cells = read(data, network)
    with about(data):
        return code(network, cells, quiet=True).network


def labelled_networks(arguments: Iterable[str], hide: Iterable[str] = ()) -> "dict[str, Network]":
    """Networks under their files' names. `hide` applies to those that have the node."""
    from bnlatent.data.coding import marked

    paths = list(arguments)
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    labels = stems if len(set(stems)) == len(set(paths)) else paths
    networks = {label: network_from(path) for label, path in zip(labels, paths, strict=True)}
    for label, network in list(networks.items()):
        names = node_names(network, hide)
        anywhere = {name for name in names if any(name in each for each in networks.values())}
        networks[label] = marked(network, [n for n in names if n in network or n not in anywhere])
    return networks
