"""`bnlatent select`"""

from typing import Any

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError, about, plural


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data")
@click.argument("node", required=False)
@click.option("--node", "named", metavar="NODE", help="Default: the only hidden node.")
@click.option("--states", default="1-6", show_default=True, help="A range, or a list such as 2,4.")
@click.option("--bootstrap", default=0, metavar="DRAWS", help="Add the likelihood-ratio test.")
@common.options(common.folds, fitting.fit_options, reading.data_options)
@common.options(common.output("Write the table here."), common.as_json)
def select(
    source: str,
    data: str,
    node: str | None,
    named: str | None,
    states: str,
    reader: reading.Reader,
    output: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Fit several numbers of states of a hidden NODE, and tabulate the criteria."""
    emitting.check_table_output(output, source, data)
    network = loading.network_from(source)
    description = reader.keywords(network)
    hidden = description["hidden"]
    choices = [node or named] if node or named else [*dict.fromkeys(network.hidden + hidden)]
    if len(choices) != 1:
        raise BnlatentError("Name the hidden node whose number of states is in question.")
    counts, cells = _numbers(states), reader.read(data, network)
    with about(data):
        table = bl.select(
            network, cells, str(choices[0]), counts, **description, **fitting.stated(given)
        )
    emitting.emit_table(table, output, as_json, decimals=3)
    if not as_json and table["bic"].notna().any():
        best = int(table.index.to_numpy()[table["bic"].argmin()])
        hint = (
            " That is the most that were tried, so try more."
            if best == max(counts) > min(counts)
            else ""
        )
        if table["bic"].isna().any():
            hint += " Models that collapsed are left out; a `min` on the variance brings them in."
        if not table["converged"].all():
            hint += " Some fits did not converge, so raise --max-iter before relying on that."
        click.echo(f"\nBIC is lowest with {plural(best, 'state')}.{hint}")


def _numbers(text: str) -> list[int]:
    spans = [part.strip().replace("..", "-").split("-") for part in text.split(",")]
    if not all(len(s) < 3 and all(n.isdecimal() and len(n) < 5 for n in s) for s in spans):
        raise BnlatentError(
            f"--states takes a range such as 1-6 or a list such as 2,4, not {text!r}."
        )
    return [number for span in spans for number in range(int(span[0]), int(span[-1]) + 1)]
