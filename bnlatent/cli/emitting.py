"""Results to standard output and to files."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bnlatent as bl
from bnlatent.cli import streams
from bnlatent.support.errors import BnlatentError
from bnlatent.support.files import require_writable, suffix_of
from bnlatent.support.handles import opened

if TYPE_CHECKING:
    import pandas as pd

    from bnlatent.network.network import BayesNet


def check_output(path: str | None, *sources: str) -> None:
    """Refuse before any long work an output that could not be written, or would destroy data."""
    if path is None:
        return
    require_writable(path)
    for source in sources:
        if Path(path).exists() and Path(source).exists() and Path(path).samefile(source):
            raise BnlatentError(f"{path} is also an input of this command. Choose another output.")
    if Path(path).is_file():
        from bnlatent.formats.authorship import refuse_typed_network

        refuse_typed_network(path)


def check_folder_output(folder: str, names: Iterable[str], *sources: str) -> None:
    """The same for files in a folder, which is made if it does not exist."""
    if Path(folder).is_dir():
        for name in names:
            check_output(str(Path(folder) / name), *sources)
    elif Path(folder).exists():
        raise BnlatentError(f"{folder} is a file. Name a folder for the tables.")
    else:
        require_writable(folder)


def save_network(network: "BayesNet", path: str, source: str) -> None:
    """A GeNIe file that is written back keeps its names, comments and layout."""
    like = None
    if suffix_of(path) == suffix_of(source) == ".xdsl":
        from bnlatent.formats.genie_updating import difference

        like = None if difference(network, opened(bl.load(source))) else source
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
        streams.print_file(as_delimited(frame))


def emit_json(content: Any) -> None:
    # JSON's own escapes read back the same in every encoding.
    needs_escapes = not streams.is_utf8()
    click.echo(json.dumps(_finite(content), indent=2, ensure_ascii=needs_escapes, default=str))


def _finite(content: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
