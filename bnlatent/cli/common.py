"""The group of commands, its handling of errors, and the options that commands share."""

import atexit
import functools
import gc
import warnings
from collections.abc import Callable
from typing import Any

import click

import bnlatent as bl
from bnlatent.cli import streams
from bnlatent.support.errors import BnlatentError, BnlatentWarning, require_dask


class _Commands(click.Group):
    def main(self, *args: Any, **keywords: Any) -> Any:
        streams.tolerate_any_text()  # before the arguments are parsed, which can print help
        return super().main(*args, **keywords)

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
            except BrokenPipeError:
                raise  # the reader has seen enough, as `head` does, and click exits quietly
            except OSError as error:  # such as a full disk, or a name that is too long
                subject = f"{error.filename}: " if error.filename else ""
                click.echo(f"Error: {subject}{error.strerror or error}.", err=True)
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
starts = click.option("--starts", type=int, help="Make this many runs in place of the full search.")
folds = click.option(
    "--folds", default=5, show_default=True, help="Of cross-validation; 0 for none."
)
hide = click.option("--hide", metavar="NODE", multiple=True, help="Treat a node as hidden.")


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
