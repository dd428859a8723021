"""Tells the network files that a person made from those that we wrote and can write again."""

import re
import warnings
from pathlib import Path

from bnlatent.formats import files, genie, genie_updating, safe_xml
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError
from bnlatent.support.files import PathLike, read_bytes, suffix_of

# These find a network under any suffix, and one with a fault, which is still somebody's work.
_SIGNS_OF_A_NETWORK = re.compile(
    rb"""
      (^|[{,]) [ \t]* ["']? (nodes|states|parents) ["']? [ \t]* :       # YAML
    | \b (variable|node|bnet) [ \t]+ [^{}<>,;\n]{1,200} \s{0,200} \{    # BIF, Hugin, Netica
    | ^ (BAYES|MARKOV) \s+ [0-9]                                        # UAI
    | < (BIF|bif|smile) \b                                              # XMLBIF, XDSL
    """,
    re.MULTILINE | re.VERBOSE,
)
_OPENING_BYTES = 2**20  # room for any comments before the first node
_OUR_OTHER_FILES = (b"<!doctype html>", b"PK\x03\x04", b"PAR1")  # reports, workbooks, Parquet
_NUMBER = re.compile(rb"[0-9]+\.[0-9]+(e[-+][0-9]+)?|[0-9]+e[-+][0-9]+")


def refuse_typed_network(path: PathLike) -> None:
    """Call before replacing a file with a result."""
    if Path(path).is_file() and _is_typed_network(Path(path).resolve()):
        raise BnlatentError(
            f"{path} holds a network that was typed, edited or saved by another program, so it "
            "is not replaced. Choose another name, or delete the file first."
        )


def _is_typed_network(path: Path) -> bool:
    try:
        content = read_bytes(path, limits.FILE_BYTES)
    except BnlatentError:
        return False  # too large to be a network, or nothing that can be read
    opening = content[:_OPENING_BYTES].replace(b"\0", b"")  # UTF-16 has zeros between letters
    opening = opening.lstrip(b"\xef\xbb\xbf\xff\xfe")  # byte-order marks
    if opening.lstrip().startswith(_OUR_OTHER_FILES):
        return False
    if not _SIGNS_OF_A_NETWORK.search(opening):
        return False
    try:
        return not _is_as_we_write(path, content)
    except BnlatentError:
        return True


def _is_as_we_write(path: Path, content: bytes) -> bool:
    """Whether saving the network again would lose nothing: no comment, range or layout."""
    if suffix_of(path) == ".xdsl":  # `like=` keeps GeNIe's layout, so the signature must tell
        is_signed = genie_updating.SIGNATURE.encode() in content
        return is_signed or genie.author(safe_xml.root_of(content)) == genie.AUTHOR
    with warnings.catch_warnings(action="ignore"):
        again = files.written(files.load(path), path)
    return _without_fractions(content) == _without_fractions(again)


def _without_fractions(content: bytes) -> list[bytes]:
    """Reading normalises rows, which can change a last digit and so where a long list wraps."""
    unwrapped = re.sub(rb",\s+", b", ", content)
    return _NUMBER.sub(b"0.0", unwrapped).splitlines()
