"""Commands about networks alone."""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, loading, reading, streams
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError


@main.command()
@click.argument("networks", metavar="NETWORK...", nargs=-1, required=True)
@click.option("--grow", metavar="NODE", help="Show what each further node like this one costs.")
@click.option("--without-hidden", is_flag=True, help="Add the direct networks, plain and exact.")
@click.option("--data", metavar="FILE", help="Take undeclared states from this data.")
@common.options(reading.data_options, common.as_json)
def count(
    networks: tuple[str, ...],
    grow: str | None,
    without_hidden: bool,
    data: str | None,
    reader: reading.Reader,
    as_json: bool,
) -> None:
    """Count parameters, and say what a smaller network assumes."""
    from bnlatent.reporting.counts import counts_data, counts_text

    named = loading.labelled_networks(networks, reader)
    for label, network in list(named.items()):
        named[label] = network = reader.with_states_from(data, network)
        if without_hidden and network.hidden:
            named[f"{label} direct"] = bl.without_hidden(network)
            named[f"{label} exact"] = bl.without_hidden(network, exact=True)
    if as_json:
        entries = counts_data(named, grow)
        emitting.emit_json(entries if len(entries) > 1 else entries[0])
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
        emitting.emit_json(networks[name].to_dict())
    elif as_json:
        emitting.emit_json([{"name": key, "title": each.name} for key, each in networks.items()])
    elif name:
        streams.print_file(files[name].read_text(encoding="utf-8"))
    else:
        click.echo(aligned([["name", ""], *([key, each.name] for key, each in networks.items())]))


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("target", required=False)
@click.option("--encoding", default="utf-8", help="Of NETWORK, if it is not UTF-8.")
@common.options(common.output("The same as TARGET."), common.hide)
def convert(
    source: str, target: str | None, output: str | None, encoding: str, hide: tuple[str, ...]
) -> None:
    """Save a network in the format that TARGET's suffix names.

    The suffixes are .yaml, .bif, .xmlbif, .net, .xdsl and .uai, with .gz to compress.
    """
    path = target or output
    if not path or (target and output):
        raise BnlatentError("Name one file to write, such as network.yaml.")
    emitting.check_output(path, source)
    from bnlatent.data.coding import marked

    network = loading.network_from(source, encoding)
    emitting.save_network(marked(network, reading.node_names(hide, network)), path, source)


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
            bl.example(source)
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
