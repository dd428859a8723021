"""`bnlatent examples`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, streams
from bnlatent.cli.common import main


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
