"""What the commands share: options, loading, output and errors."""

import functools
import json
import math
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

import bnlatent as bl
from bnlatent.support.errors import BnlatentError, BnlatentWarning, about, require_dask
from bnlatent.support.files import suffix_of

if TYPE_CHECKING:
    import pandas as pd

    from bnlatent.network.network import Network


Reader: TypeAlias = "Callable[..., pd.DataFrame]"


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("default", BnlatentWarning)
            warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
            try:
                return super().invoke(ctx)
            except BnlatentError as error:
                click.echo(f"Error: {error}", err=True)
            except MemoryError:
                click.echo("Error: this needs more memory than is free.", err=True)
        raise SystemExit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(bl.__version__, prog_name="bnlatent")
def main() -> None:
    """Bayesian networks with hidden nodes: count their parameters, and learn them by EM.

    NETWORK is a network file, or the name of one that `bnlatent examples` lists.
    """


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON for programs.")
seed = click.option("--seed", type=int, default=0, show_default=True)
weights = click.option("--weights", metavar="COLUMN", help="How many cases each row stands for.")
starts = click.option("--starts", type=int, help="Make this many runs in place of the full search.")
folds = click.option(
    "--folds", default=5, show_default=True, help="Of cross-validation; 0 for none."
)
hide = click.option("--hide", metavar="NODE", multiple=True, help="Treat a node as hidden.")
observe = click.option(
    "--observe", metavar="NODE", multiple=True, help="Use a hidden node's column."
)


def sequences(command: Any) -> Any:
    """Adds the options that give a command its `sequence` and `time` arguments."""

    @functools.wraps(command)
    def with_sequence(sequence: str | None, one_sequence: bool, **others: Any) -> Any:
        if sequence and one_sequence:
            raise BnlatentError("Give --sequence or --one-sequence, not both.")
        return command(sequence=sequence or one_sequence or None, **others)

    return options(
        click.option("--sequence", metavar="COLUMN", help="The column of sequence ids."),
        click.option("--one-sequence", is_flag=True, help="All the rows are one sequence."),
        click.option("--time", metavar="COLUMN", help="The column that orders a sequence's rows."),
    )(with_sequence)


def reading(command: Any) -> Any:
    """Adds the options for data files, and gives the command `read(path, network)`."""

    @functools.wraps(command)
    def with_reader(
        missing_codes: tuple[str, ...], encoding: str | None, sheet: str | None, **others: Any
    ) -> Any:
        def read(
            path: str, network: "Network", as_typed: bool = False, may_be_large: bool = False
        ) -> Any:
            from bnlatent.data.files import read_cells, read_folder

            codes = [code for text in missing_codes for code in text.split(",") if not as_typed]
            if may_be_large and Path(path).is_dir():
                return read_folder(path, network, codes)
            if may_be_large and click.get_current_context().params["scheduler"]:
                raise BnlatentError(f"--scheduler needs a folder of Parquet files, not {path}.")
            return read_cells(path, network, codes, encoding, sheet)

        return command(read=read, **others)

    flag = "--missing-code" if command.__name__ == "sample" else "--missing"
    return options(
        click.option(
            flag,
            "missing_codes",
            metavar="CODE",
            multiple=True,
            help="A further code for a blank, such as 99.",
        ),
        click.option("--encoding", help="Of the data file, if it is not UTF-8."),
        click.option("--sheet", help="Of a workbook, if several name the nodes."),
    )(with_reader)


def scheduler(command: Any) -> Any:
    """Adds the option that runs a command's Dask work on a cluster."""

    @functools.wraps(command)
    def with_cluster(scheduler: str | None, **others: Any) -> Any:
        if scheduler is None:
            return command(**others)
        require_dask("--scheduler")
        from distributed import Client

        try:
            client = Client(scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise BnlatentError(f"{scheduler}: no Dask scheduler answers: {error}") from None
        with client:
            return command(**others)

    meaning = "Of a Dask cluster, for a folder of Parquet files."
    return click.option("--scheduler", metavar="ADDRESS", help=meaning)(with_cluster)


def output(meaning: str) -> Callable[[Any], Any]:
    return click.option("-o", "--output", type=click.Path(dir_okay=False), help=meaning)


def node_names(network: "Network", given: Iterable[str]) -> list[str]:
    """An option may be repeated, or hold names with commas between them."""
    return [name for text in given for name in ([text] if text in network else text.split(","))]


def is_example(argument: str) -> bool:
    path = Path(argument)
    return not path.is_file() and not path.suffix and path.name == argument


def network_from(argument: str, encoding: str = "utf-8") -> "Network":
    return bl.example(argument) if is_example(argument) else bl.load(argument, encoding)


def marked_network(argument: str, hide: Iterable[str] = (), encoding: str = "utf-8") -> "Network":
    from bnlatent.data.coding import marked

    network = network_from(argument, encoding)
    return marked(network, node_names(network, hide))


def with_states_from(network: "Network", data: str | None, read: Reader) -> "Network":
    if data is None:
        return network
    from bnlatent.data.coding import code

    cells = read(data, network)
    with about(data):
        return code(network, cells, quiet=True).network


def labelled_networks(arguments: Iterable[str], hide: Iterable[str] = ()) -> "dict[str, Network]":
    """Networks under their files' names. `hide` applies to those that have the node."""
    from bnlatent.data.coding import marked

    paths = list(arguments)
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    labels = stems if len(set(stems)) == len(set(paths)) else paths
    networks = {label: network_from(path) for label, path in zip(labels, paths, strict=True)}
    for label, network in list(networks.items()):
        names = node_names(network, hide)
        anywhere = {name for name in names if any(name in each for each in networks.values())}
        networks[label] = marked(network, [n for n in names if n in network or n not in anywhere])
    return networks


def check_output(path: str | None, *sources: str) -> None:
    """Refuse before any long work an output that could not be written, or would destroy data."""
    if path is None:
        return
    if not Path(path).absolute().parent.is_dir():
        raise BnlatentError(f"{path}: cannot be written: its folder does not exist.")
    for source in sources:
        if Path(path).exists() and Path(source).exists() and Path(path).samefile(source):
            raise BnlatentError(f"{path} is also an input of this command. Choose another output.")


def save_network(network: "Network", path: str, source: str) -> None:
    """A GeNIe file that is written back keeps its names, comments and layout."""
    like = None
    if suffix_of(path) == suffix_of(source) == ".xdsl":
        from bnlatent.formats.genie_updating import difference

        like = None if difference(network, bl.load(source)) else source
    bl.save(network, path, like)


def check_table_output(path: str | None, *sources: str) -> None:
    if path is not None:
        from bnlatent.data.writing import check_suffix

        check_output(path, *sources)
        check_suffix(path)


def emit_table(table: "pd.DataFrame", path: str | None, as_json: bool, **style: Any) -> None:
    """A table of results is shown whether or not it is also saved."""
    from bnlatent.reporting.text import frame_text

    if path or as_json:
        emit_frame(table.reset_index(allow_duplicates=True), path, as_json)
    if not as_json:
        click.echo(frame_text(table, **style))


def emit_frame(frame: "pd.DataFrame", path: str | None, as_json: bool) -> None:
    from bnlatent.data.writing import as_delimited, write_frame

    if path:
        write_frame(frame, path)
        click.echo(f"Wrote {len(frame):,} rows to {path}", err=True)
    if as_json:
        emit_json(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    elif not path:
        sys.stdout.write(as_delimited(frame))


def emit_json(content: Any) -> None:
    click.echo(json.dumps(_finite(content), indent=2, ensure_ascii=False, default=str))


def _finite(content: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
