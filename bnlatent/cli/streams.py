"""Standard output and error, whose encoding may be as narrow as cp1252 or ASCII."""

import codecs
import io
import sys

import click

_HANDLER = "bnlatent.stand_in"
# The signs of our own tables and messages. Any other character is shown as its escape.
_STAND_INS = {"×": "x", "−": "-", "²": "2", "→": "->"}


def tolerate_any_text() -> None:
    """A character that a stream cannot encode is written another way, instead of raising."""
    codecs.register_error(_HANDLER, _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    letter = error.object[error.start]
    escape = letter.encode("ascii", "backslashreplace").decode()
    return _STAND_INS.get(letter, escape), error.start + 1


def is_utf8() -> bool:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return codecs.lookup(encoding).name == "utf-8"


def print_file(text: str) -> None:
    """Print a file's content. Redirected, it is UTF-8 like every file that we write and read."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        click.echo(text.encode(), nl=False)
    else:
        click.echo(text, nl=False, color=True)  # `color` stops click from editing the text
