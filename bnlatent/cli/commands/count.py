"""`bnlatent count`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.handles import opened


@main.command()
@click.argument("networks", metavar="NETWORK...", nargs=-1, required=True)
@click.option("--grow", metavar="NODE", help="Show what each further node like this one costs.")
@click.option("--without-hidden", is_flag=True, help="Add the direct networks, plain and exact.")
@click.option("--data", metavar="FILE", help="Take undeclared states from this data.")
@common.options(reading.data_options, common.as_json)
def count(
    networks: tuple[str, ...],
    grow: str | None,
    without_hidden: bool,
    data: str | None,
    reader: reading.Reader,
    as_json: bool,
) -> None:
    """Count parameters, and say what a smaller network assumes."""
    from bnlatent.reporting.counts import counts_data, counts_text

    named = loading.labelled_networks(networks, reader)
    for label, network in list(named.items()):
        named[label] = network = reader.with_states_from(data, network)
        if without_hidden and network.hidden:
            named[f"{label} direct"] = opened(bl.without_hidden(bl.Network(network)))
            named[f"{label} exact"] = opened(bl.without_hidden(bl.Network(network), exact=True))
    if as_json:
        entries = counts_data(named, grow)
        emitting.emit_json(entries if len(entries) > 1 else entries[0])
    else:
        click.echo(counts_text(named, grow))
