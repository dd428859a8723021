"""`bnlatent convert`"""

import click

from bnlatent.cli import common, emitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("target", required=False)
@click.option("--encoding", default="utf-8", help="Of NETWORK, if it is not UTF-8.")
@common.options(common.output("The same as TARGET."), common.hide)
def convert(
    source: str, target: str | None, output: str | None, encoding: str, hide: tuple[str, ...]
) -> None:
    """Save a network in the format that TARGET's suffix names.

    The suffixes are .yaml, .bif, .xmlbif, .net, .xdsl and .uai, with .gz to compress.
    """
    path = target or output
    if not path or (target and output):
        raise BnlatentError("Name one file to write, such as network.yaml.")
    emitting.check_output(path, source)
    from bnlatent.data.coding import marked

    network = loading.network_from(source, encoding)
    emitting.save_network(marked(network, reading.node_names(hide, network)), path, source)
