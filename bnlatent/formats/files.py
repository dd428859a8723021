"""Loading and saving networks in any format, and the examples that ship with the package."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from bnlatent.network.network import AnyNetwork, BayesNet, require_network
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError, about, listing, suggestion
from bnlatent.support.files import (
    PathLike,
    decoded,
    read_bytes,
    require_path,
    suffix_of,
    write_bytes,
)

_WRITERS = {
    **dict.fromkeys([".yaml", ".yml"], "yaml_file"),
    **dict.fromkeys([".xmlbif", ".bifxml", ".xml"], "xmlbif"),
    ".bif": "bif",
    ".net": "hugin",
    ".xdsl": "genie",
    ".uai": "uai",
}
_TEXT_SUFFIXES = {
    ".yaml": "yaml_file",
    ".yml": "yaml_file",
    ".bif": "bif",
    ".net": "hugin",
    ".uai": "uai",
    ".dne": "netica",
}
_OPENINGS = {
    "bif": r"(network|variable)[ \t{]",
    "hugin": r"(net|node|class)\b(?!:)",
    "netica": "bnet ",
    "uai": r"(BAYES|MARKOV)\s",
}
_XML_ROOTS = {"bif": "xmlbif", "smile": "genie"}


def _module(name: str) -> Any:
    return import_module(f"bnlatent.formats.{name}")


def load(path: PathLike, encoding: str = "utf-8") -> BayesNet:
    """Read a network from YAML, BIF, XMLBIF, Hugin NET, XDSL, UAI or Netica DNE, gzipped or not."""
    return load_listing_problems(path, encoding, None)


def load_listing_problems(path: PathLike, encoding: str, problems: list[str] | None) -> BayesNet:
    """Where `problems` is a list, reading goes on after the faults that it can."""
    content, network = read_bytes(path, limits.FILE_BYTES), None
    with about(path):
        if re.match(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<|\xfe\xff\x00<", content):
            root = _module("safe_xml").root_of(content)
            if root.tag not in _XML_ROOTS:
                raise BnlatentError(
                    f"line {root.line}: <{root.tag}> begins neither XMLBIF nor XDSL."
                )
            network = _module(_XML_ROOTS[root.tag]).read(root, problems)
        else:
            text = decoded(content, encoding, "bnlatent convert --encoding")
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            if sum(map(text.count, ",\n{[(")) > 2 * limits.TABLE_CELLS:
                raise BnlatentError(f"it passes the limit of {limits.TABLE_CELLS:,} cells.")
            network = _module(_TEXT_SUFFIXES.get(suffix_of(path)) or _guess(text)).read(
                text, problems
            )
    assert isinstance(network, BayesNet)
    return network


def _guess(text: str) -> str:
    starts = {
        name: found.start()
        for name, opening in _OPENINGS.items()
        if (found := re.search(f"(?m)^{opening}", text[:100_000]))
    }
    return min(starts, key=starts.__getitem__, default="yaml_file")


def save(network: AnyNetwork, path: PathLike, like: PathLike | None = None) -> None:
    """Write a network to a file. A failure leaves any earlier file as it was.

    Parameters
    ----------
    network : Network
        With or without tables.
    path : str or path
        Its suffix names the format, and a further `.gz` compresses it.
    like : str or path, optional
        A GeNIe file of the same structure, whose names, comments and layout are to be kept.

    Examples
    --------
    >>> bl.save(bl.example("heart-truth"), "heart.yaml")
    >>> bl.load("heart.yaml") == bl.example("heart-truth")
    True
    """
    network = require_network(network)
    require_path(path)
    with about(path):
        content = written(network, path)
        if like is not None:
            if not suffix_of(path) == suffix_of(like) == ".xdsl":
                raise BnlatentError(
                    "like= is for saving one .xdsl file after the pattern of another."
                )
            original = read_bytes(like, limits.FILE_BYTES), load(like)
            content = _module("genie_updating").updated(*original, network, content)
        if len(content) > limits.FILE_BYTES:
            raise BnlatentError(f"it would pass the limit of {limits.FILE_BYTES >> 20} MB.")
    write_bytes(path, content)


def written(network: BayesNet, path: PathLike) -> bytes:
    """The network in the format that the path's suffix names."""
    try:
        return bytes(_module(writer_for(path)).write(network).encode())
    except UnicodeEncodeError as error:
        letter = error.object[error.start]
        raise BnlatentError(f"a name holds {letter!r}, which is no character. Rename it.") from None


def writer_for(path: PathLike) -> str:
    suffix = suffix_of(path) or ".yaml"
    if suffix not in _WRITERS:
        raise BnlatentError(f"a network cannot be saved as {suffix}. Use {listing(_WRITERS, 10)}.")
    return _WRITERS[suffix]


def example_files() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    installed = package / "networks"  # in a checkout the folder lies beside the package
    folder = installed if installed.is_dir() else package.parent / "networks"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def example(name: str) -> BayesNet:
    """One of the networks that `bnlatent examples` lists."""
    files = example_files()
    if not isinstance(name, str) or name not in files:
        hint = suggestion(name, files, "examples")
        raise BnlatentError(f"There is no example {name!r}. {hint}")
    return load(files[name])
