"""Commands that fit networks to data."""

from pathlib import Path
from typing import Any

import click

import bnlatent as bl
from bnlatent.cli import common
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError, about

_INTERRUPTED = 130


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data")
@common.options(common.output("Save the fitted network here."), common.weights)
@common.options(
    common.hide, common.observe, common.seed, common.starts, common.sequences, common.reading
)
@click.option("--prior", type=float, help="A pseudo-count for every cell.")
@click.option("--max-iter", type=int, help="The most iterations of one run.")
@click.option(
    "--tol", type=float, help="Converge when less than this is to be gained for each row."
)
@click.option(
    "--accelerate/--no-accelerate", default=True, help="Without it, EM is the textbook's."
)
@common.as_json
def fit(
    source: str,
    data: str,
    output: str | None,
    hide: tuple[str, ...],
    observe: tuple[str, ...],
    as_json: bool,
    read: common.Reader,
    **settings: Any,
) -> None:
    """Learn a network's tables from data. Ctrl-C gives the best fit so far."""
    from bnlatent.formats.files import writer_for
    from bnlatent.reporting.summary import figures, tables_text

    common.check_output(output, data)
    writer = writer_for(output or "")
    network = common.network_from(source)
    if writer != "yaml_file" and (
        network.is_dynamic or any(n.is_numeric for n in network.declared())
    ):
        raise BnlatentError(f"{output}: only YAML can hold sequences and numeric nodes.")
    hidden, observed = (common.node_names(network, names) for names in (hide, observe))
    given = {key: value for key, value in settings.items() if value is not None}
    cells = read(data, network)
    with about(data):
        result = bl.fit(network, cells, hidden=hidden, observed=observed, **given)
    if output:
        bl.save(result.network, output)
    if as_json:
        common.emit_json(figures(result))
    else:
        click.echo(f"{result.summary()}\n\n{tables_text(result.network)}")
    if not result.converged:
        click.echo("Warning: the fit has not converged.", err=True)
    if result.interrupted:
        raise SystemExit(_INTERRUPTED)


@main.command()
@click.argument("networks", metavar="NETWORK... [DATA]", nargs=-1, required=True)
@click.option("--data", metavar="FILE", help="The data, if it is not the last argument.")
@click.option("--folds", default=5, show_default=True, help="For cross-validation; 0 for none.")
@common.options(
    common.weights,
    common.hide,
    common.seed,
    common.starts,
    common.sequences,
    common.reading,
    common.as_json,
)
def compare(
    networks: tuple[str, ...],
    data: str | None,
    hide: tuple[str, ...],
    as_json: bool,
    read: common.Reader,
    **given: Any,
) -> None:
    """Set networks side by side. With data, fit and score each."""
    from bnlatent.data.files import SUFFIXES
    from bnlatent.reporting.text import frame_text

    if data is None and len(networks) > 1 and SUFFIXES & {*Path(networks[-1].lower()).suffixes}:
        networks, data = networks[:-1], networks[-1]
    named = common.labelled_networks(networks, hide)
    if data is None:
        table = bl.compare(named)
    else:
        cells = read(data, next(iter(named.values())))
        with about(data):
            table = bl.compare(named, cells, **given)
    if as_json:
        common.emit_json(table.reset_index().to_dict("records"))
    else:
        click.echo(frame_text(table, decimals=2))
