"""The options that describe data, for every command that takes any."""

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bnlatent.cli import common
from bnlatent.support.errors import BnlatentError, about

if TYPE_CHECKING:
    from bnlatent.data.description import Description
    from bnlatent.network.network import BayesNet


def _missing(flag: str) -> Callable[[Any], Any]:
    meaning = "A further code for a blank, such as 99."
    return click.option(flag, "missing_codes", metavar="CODE", multiple=True, help=meaning)


_OPTIONS = {
    "weights": click.option("--weights", metavar="COLUMN", help="The weight of each row."),
    "sampling_weights": click.option(
        "--sampling-weights/--no-sampling-weights",
        default=None,
        help="The weights are a survey's; or they are copies of the row.",
    ),
    "hide": common.hide,
    "observe": click.option(
        "--observe", metavar="NODE", multiple=True, help="Use a hidden node's column."
    ),
    "missing_codes": _missing("--missing"),
    "sequence": click.option(
        "--sequence", metavar="COLUMN", multiple=True, help="The column, or columns, of ids."
    ),
    "one_sequence": click.option(
        "--one-sequence", is_flag=True, help="All the rows are one sequence."
    ),
    "time": click.option("--time", metavar="COLUMN", help="It orders a sequence's rows."),
    "step": click.option(
        "--step", metavar="LENGTH", help="Of one step: a number, 7D, month, or else row or wave."
    ),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    "day_first": click.option(
        "--day-first/--month-first", default=None, help="In dates such as 01/02/2024."
    ),
    "encoding": click.option("--encoding", help="Of the data file, if it is not UTF-8."),
    "sheet": click.option("--sheet", help="Of a workbook, if several name the nodes."),
}
NAMES = tuple(_OPTIONS)


@dataclass(frozen=True)
class Reader:
    """The options as they were typed."""

    hide: tuple[str, ...]
    missing_codes: tuple[str, ...]
    decimal: str | None
    encoding: str | None
    sheet: str | None
    observe: tuple[str, ...] = ()
    weights: str | None = None
    sampling_weights: bool | None = None
    sequence: tuple[str, ...] = ()
    one_sequence: bool = False
    time: str | None = None
    step: str | None = None
    day_first: bool | None = None

    def keywords(self, *networks: "BayesNet") -> dict[str, Any]:
        """The same for a function of the Python interface."""
        if self.sequence and self.one_sequence:
            raise BnlatentError("Give --sequence or --one-sequence, not both.")
        ids = [name for text in self.sequence for name in re.split(",(?! )", text)]
        return {
            "weights": self.weights,
            "sampling_weights": self.sampling_weights,
            "hidden": node_names(self.hide, *networks),
            "observed": node_names(self.observe, *networks),
            "missing": [code for text in self.missing_codes for code in text.split(",")],
            "sequence": ids or self.one_sequence,
            "time": self.time,
            "step": self.step,
            "decimal": self.decimal,
            "day_first": self.day_first,
        }

    def description(self, *networks: "BayesNet") -> "Description":
        from bnlatent.data.description import described

        return described(**self.keywords(*networks))

    def marked(self, network: "BayesNet") -> "BayesNet":
        from bnlatent.data.coding import marked

        return marked(network, node_names(self.hide, network), node_names(self.observe, network))

    def read(self, path: str, network: "BayesNet", verbatim: bool = False) -> Any:
        from bnlatent.data.files import read_cells

        description = self.description(network)
        return read_cells(path, network, description, self.encoding, self.sheet, verbatim)

    def read_lazily(self, path: str, network: "BayesNet") -> Any:
        """A folder as a Dask DataFrame, and a file as usual."""
        from bnlatent.data.files import read_folder

        if Path(path).is_dir():
            return read_folder(path)
        if click.get_current_context().params["scheduler"]:
            raise BnlatentError(f"--scheduler needs a folder of Parquet files, not {path}.")
        return self.read(path, network)

    def with_states_from(self, path: str | None, network: "BayesNet") -> "BayesNet":
        """`network` is marked already."""
        if path is None:
            return network
        from dataclasses import replace

        from bnlatent.data.coding import code_cells

        cells = self.read(path, network)
        description = replace(self.description(network), hidden=(), observed=())
        with about(path):
            return code_cells(network, cells, description).network


def node_names(given: Iterable[str], *networks: "BayesNet") -> list[str]:
    """An option may be repeated, or hold names with commas between them."""
    return [
        name
        for text in given
        for name in ([text] if any(text in each for each in networks) else text.split(","))
    ]


def _giving_reader(options: dict[str, Callable[[Any], Any]]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        @functools.wraps(command)
        def with_reader(**given: Any) -> Any:
            reader = Reader(**{name: given.pop(name) for name in options})
            return command(reader=reader, **given)

        return common.options(*options.values())(with_reader)

    return decorate


data_options = _giving_reader(_OPTIONS)
"""Adds the options to a command, and gives it `reader`."""
input_options = _giving_reader(
    {name: _OPTIONS[name] for name in ("hide", "decimal", "encoding", "sheet")}
    | {"missing_codes": _missing("--missing-code")}
)
"""The same for a file that holds only inputs."""
