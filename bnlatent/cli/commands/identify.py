"""`bnlatent identify`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import about


@main.command()
@click.argument("source", metavar="NETWORK")
@click.option("--data", metavar="FILE", help="Take undeclared states from this data.")
@common.options(reading.data_options, common.as_json)
def identify(source: str, data: str | None, reader: reading.Reader, as_json: bool) -> None:
    """Count the parameters that data can determine."""
    from bnlatent.reporting.text import paragraph

    network = reader.with_states_from(data, reader.marked(loading.network_from(source)))
    with about(source):
        found = bl.identify(network)
    if as_json:
        keys = ("standard", "effective", "identified", "undetermined")
        emitting.emit_json({key: getattr(found, key) for key in keys})
    else:
        click.echo(paragraph(repr(found)))
