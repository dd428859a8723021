"""Commands about networks alone."""

import click

import bnlatent as bl
from bnlatent.cli import common
from bnlatent.cli.common import main
from bnlatent.support.errors import about


@main.command()
@click.argument("networks", metavar="NETWORK...", nargs=-1, required=True)
@click.option("--grow", metavar="NODE", help="Show what each further node like this one costs.")
@click.option("--without-hidden", is_flag=True, help="Add the direct networks, plain and exact.")
@click.option("--data", metavar="FILE", help="Take undeclared states from this data.")
@common.options(common.hide, common.as_json)
def count(
    networks: tuple[str, ...],
    grow: str | None,
    without_hidden: bool,
    data: str | None,
    hide: tuple[str, ...],
    as_json: bool,
) -> None:
    """Count parameters, and say what a smaller network assumes."""
    from bnlatent.reporting.counts import counts_data, counts_text

    named = common.labelled_networks(networks, hide)
    for label, network in list(named.items()):
        if data:
            from bnlatent.data.coding import code
            from bnlatent.data.files import read_cells

            cells = read_cells(data, network)
            with about(data):
                named[label] = network = code(network, cells, quiet=True).network
        if without_hidden and network.hidden:
            named[f"{label} direct"] = bl.without_hidden(network)
            named[f"{label} exact"] = bl.without_hidden(network, exact=True)
    if as_json:
        entries = counts_data(named, grow)
        common.emit_json(entries if len(entries) > 1 else entries[0])
    else:
        click.echo(counts_text(named, grow))


@main.command()
@click.argument("name", required=False)
@common.as_json
def examples(name: str | None, as_json: bool) -> None:
    """List the example networks, or print the file of one."""
    from bnlatent.formats.files import example_files
    from bnlatent.reporting.text import aligned

    files = example_files()
    networks = {each: bl.example(each) for each in ([name] if name else files)}
    if as_json and name:
        common.emit_json(networks[name].to_dict())
    elif as_json:
        common.emit_json([{"name": key, "title": each.name} for key, each in networks.items()])
    elif name:
        click.echo(files[name].read_text(encoding="utf-8"), nl=False)
    else:
        click.echo(aligned([["name", ""], *([key, each.name] for key, each in networks.items())]))
