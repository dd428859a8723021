"""`bnlatent check`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError
from bnlatent.support.handles import opened


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("data", required=False)
@common.options(reading.data_options, common.as_json)
def check(source: str, data: str | None, reader: reading.Reader, as_json: bool) -> None:
    """List every problem with a network and its data, and what a fit would cost."""
    from bnlatent.assessment.checking import Check
    from bnlatent.formats.files import load_listing_problems
    from bnlatent.reporting.checks import check_data, check_text

    of_network: list[str] = []
    try:
        network = (
            opened(bl.example(source))
            if loading.is_example(source)
            else load_listing_problems(source, "utf-8", of_network)
        )
        cells = None if data is None else reader.read(data, network)
        result = bl.check(network, cells, **reader.keywords(network))
        result.problems = [f"{data or source}: {problem}" for problem in result.problems]
    except BnlatentError as error:
        result = Check([str(error)])
    result.problems[:0] = [f"{source}: {problem}" for problem in of_network]
    if result.problems:
        result.cost = None
    if as_json:
        emitting.emit_json(check_data(result))
    else:
        click.echo(check_text(result))
    if result.problems:
        raise SystemExit(2)
