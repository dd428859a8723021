"""`bnlatent diff`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, loading, reading
from bnlatent.cli.common import main


@main.command()
@click.argument("first", metavar="NETWORK")
@click.argument("second", metavar="NETWORK")
@click.argument("data", required=False)
@click.option("--top", default=20, show_default=True, help="How many rows to show.")
@reading.data_options
@common.options(common.output("Write all the rows here."), common.as_json)
def diff(
    first: str,
    second: str,
    data: str | None,
    top: int,
    reader: reading.Reader,
    output: str | None,
    as_json: bool,
) -> None:
    """Compare two networks' tables row by row, the largest change first."""
    emitting.check_table_output(output, first, second, data or first)
    a, b = (loading.network_from(each) for each in (first, second))
    table = bl.diff(a, b, reader.read(data, a) if data else None, **reader.keywords(a))
    for name, states in table.attrs["states"].items():
        if moved := [f"{new} is taken for {old}" for old, new in states.items() if old != new]:
            click.echo(f"In {second}, node {name}: {', '.join(moved)}.", err=True)
    table = table.sort_values("distance", ascending=False, kind="stable")
    emitting.emit_table(table, output, as_json, most_rows=top)
