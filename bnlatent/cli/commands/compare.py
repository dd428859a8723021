"""`bnlatent compare`"""

from pathlib import Path
from typing import Any

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import about


@main.command()
@click.argument("networks", metavar="NETWORK... [DATA]", nargs=-1, required=True)
@click.option("--data", metavar="FILE", help="The data, if it is not the last argument.")
@common.options(
    common.folds,
    common.output("Write the table here."),
    fitting.fit_options,
    reading.data_options,
    common.as_json,
)
def compare(
    networks: tuple[str, ...],
    data: str | None,
    output: str | None,
    as_json: bool,
    reader: reading.Reader,
    **given: Any,
) -> None:
    """Set networks side by side. With data, fit and score each."""
    from bnlatent.data.files import SUFFIXES

    if data is None and len(networks) > 1 and SUFFIXES & {*Path(networks[-1].lower()).suffixes}:
        networks, data = networks[:-1], networks[-1]
    emitting.check_table_output(output, *networks, data or networks[0])
    named = loading.labelled_networks(networks, reader)
    if data is None:
        table = bl.compare(named)
    else:
        # Spacer rows are looked for only with sequences, so a network that has them does the
        # reading.
        cells = reader.read(data, max(named.values(), key=lambda network: network.is_dynamic))
        with about(data):
            table = bl.compare(
                named, cells, **reader.keywords(*named.values()), **fitting.stated(given)
            )
    emitting.emit_table(table, output, as_json, decimals=2)
