"""Commands that fit networks to data."""

from pathlib import Path
from typing import Any

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError, about


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data")
@common.options(common.output("Save the fitted network here."), fitting.fitter)
@click.option("--intervals", is_flag=True, help="Show standard errors and 95% intervals.")
@common.options(fitting.cluster, common.as_json)
def fit(
    source: str,
    data: str,
    output: str | None,
    intervals: bool,
    cluster: str | None,
    as_json: bool,
    fit_to: fitting.Fitter,
) -> None:
    """Learn a network's tables from data. Ctrl-C gives the best fit so far."""
    from bnlatent.formats.files import writer_for
    from bnlatent.reporting.summary import figures, tables_text
    from bnlatent.reporting.text import frame_text

    emitting.check_output(output, source, data)
    writer = writer_for(output) if output else "yaml_file"
    network = loading.network_from(source)
    if writer != "yaml_file" and (
        network.is_dynamic or any(n.is_numeric for n in network.declared())
    ):
        raise BnlatentError(f"{output}: only YAML can hold sequences and numeric nodes.")
    result = fit_to(network, data)
    if output:
        emitting.save_network(result.network, output, source)
    is_wanted = (intervals or cluster) and not result.interrupted
    table = result.intervals(cluster=cluster) if is_wanted else None
    if as_json:
        more = {} if table is None else {"intervals": table.reset_index().to_dict("records")}
        emitting.emit_json(figures(result) | more)
    else:
        shown = tables_text(result.network) if table is None else frame_text(table)
        click.echo(f"{result.summary()}\n\n{shown}")
    if not result.converged:
        click.echo("Warning: the fit has not converged.", err=True)
    fitting.exit_if_interrupted(result)


@main.command()
@click.argument("networks", metavar="NETWORK... [DATA]", nargs=-1, required=True)
@click.option("--data", metavar="FILE", help="The data, if it is not the last argument.")
@common.options(
    common.folds,
    common.output("Write the table here."),
    common.seed,
    common.starts,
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
            table = bl.compare(named, cells, **reader.keywords(*named.values()), **given)
    emitting.emit_table(table, output, as_json, decimals=2)
