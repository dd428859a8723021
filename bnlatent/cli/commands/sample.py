"""`bnlatent sample`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import about


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("rows", metavar="[N]", type=int, required=False)
@click.option("-n", "--rows", "count", type=int, help="The number of rows.  [default: 1000]")
@click.option("--missing", default=0.0, help="The share of cells to leave blank.")
@click.option("--steps", type=int, help="Draw N sequences of this length.")
@click.option("--keep-hidden", is_flag=True, help="Include the hidden nodes' columns.")
@click.option("--inputs", metavar="FILE", help="Draw one row for each row of inputs in this file.")
@common.options(
    common.output("Write the rows here."), common.seed, reading.input_options, common.as_json
)
def sample(
    source: str,
    rows: int | None,
    count: int | None,
    missing: float,
    steps: int | None,
    keep_hidden: bool,
    inputs: str | None,
    output: str | None,
    seed: int,
    reader: reading.Reader,
    as_json: bool,
) -> None:
    """Draw rows from a network."""
    from bnlatent.data.columns import Columns

    emitting.check_table_output(output, source, inputs or source)
    network = reader.marked(loading.network_from(source))
    size = next((n for n in (rows, count) if n is not None), None if inputs else 1000)
    given = reader.read(inputs, network) if inputs else None
    with about(inputs or source):
        if given is not None:
            given = Columns(given, network.columns, reader.description(network)).blanked()
        frame = bl.sample(
            network,
            size,
            seed,
            missing,
            keep_hidden,
            inputs=given,
            steps=steps,
            decimal=reader.decimal,
        )
    emitting.emit_frame(frame, output, as_json)
