"""The group of commands, its handling of errors, and the options that commands share."""

import atexit
import functools
import gc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

import bnlatent as bl
from bnlatent.support.errors import BnlatentError, BnlatentWarning, require_dask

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
    # Collecting the libraries' objects at exit would take a quarter of a short command's time.
    atexit.register(gc.freeze)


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
