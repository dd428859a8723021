"""`bnlatent report`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading
from bnlatent.cli.common import main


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
