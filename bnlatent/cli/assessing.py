"""Commands that ask how far a network or its fit can be trusted."""

from typing import Any

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError, about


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


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data")
@click.argument("node", required=False)
@click.option("--node", "named", metavar="NODE", help="Default: the only hidden node.")
@click.option("--states", default="1-6", show_default=True, help="A range, or a list such as 2,4.")
@click.option("--bootstrap", default=0, metavar="DRAWS", help="Add the likelihood-ratio test.")
@common.options(common.folds, fitting.prior, common.seed, common.starts, reading.data_options)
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
        table = bl.select(network, cells, str(choices[0]), counts, **description, **given)
    emitting.emit_table(table, output, as_json, decimals=3)
    if not as_json and table["bic"].notna().any():
        best = int(table.index.to_numpy()[table["bic"].argmin()])
        hint = " That is the most that were tried, so try more." * (
            best == max(counts) > min(counts)
        )
        click.echo(f"\nBIC is lowest with {best} states.{hint}")


def _numbers(text: str) -> list[int]:
    spans = [part.strip().replace("..", "-").split("-") for part in text.split(",")]
    if not all(len(s) < 3 and all(n.isdecimal() and len(n) < 5 for n in s) for s in spans):
        raise BnlatentError(
            f"--states takes a range such as 1-6 or a list such as 2,4, not {text!r}."
        )
    return [number for span in spans for number in range(int(span[0]), int(span[-1]) + 1)]


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data")
@click.option(
    "-o", "--output", default="report.html", show_default=True, type=click.Path(dir_okay=False)
)
@click.option("--tables", metavar="FOLDER", help="Save each table as CSV too.")
@click.option("--draws", default=200, show_default=True, help="For the residuals; 0 for none.")
@common.options(fitting.cluster, fitting.fitter, common.as_json)
def report(
    source: str,
    data: str,
    output: str,
    tables: str | None,
    draws: int,
    cluster: str | None,
    fit_to: fitting.Fitter,
    as_json: bool,
) -> None:
    """Fit a network, and write a page of findings, tables and pictures."""
    from bnlatent.reporting.text import paragraph

    emitting.check_output(output, source, data)
    if tables is not None:
        names = ("estimates.csv", "residuals.csv", "patterns.csv")
        emitting.check_folder_output(tables, names, source, data)
    result = fit_to(loading.network_from(source), data)
    fitting.exit_if_interrupted(result)
    seed = result.options.seed or 0
    findings = bl.report(result, output, tables=tables, cluster=cluster, draws=draws, seed=seed)
    if as_json:
        emitting.emit_json({"findings": findings})
    else:
        click.echo("\n".join(paragraph(finding, "- ") for finding in findings))
    click.echo(f"Wrote {output}", err=True)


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
