"""`bnlatent fit`"""

import click

from bnlatent.cli import common, emitting, fitting, loading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError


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
    from bnlatent.assessment import estimates
    from bnlatent.formats.files import writer_for
    from bnlatent.reporting.summary import figures, summary, tables_text
    from bnlatent.reporting.text import frame_text

    emitting.check_output(output, data)
    writer = writer_for(output) if output else "yaml_file"
    network = loading.network_from(source)
    if writer != "yaml_file" and (
        network.is_dynamic or any(n.holds_numbers for n in network.declared())
    ):
        raise BnlatentError(f"{output}: only YAML can hold sequences and numeric nodes.")
    result = fit_to(network, data)
    if output:
        emitting.save_network(result.network, output, source)
    is_wanted = (intervals or cluster) and not result.interrupted
    table = estimates.intervals(result, cluster=cluster) if is_wanted else None
    if as_json:
        more = {} if table is None else {"intervals": table.reset_index().to_dict("records")}
        emitting.emit_json(figures(result) | more)
    else:
        shown = tables_text(result.network) if table is None else frame_text(table)
        click.echo(f"{summary(result)}\n\n{shown}")
    if not result.converged:
        click.echo("Warning: the fit has not converged.", err=True)
    fitting.exit_if_interrupted(result)
