"""The errors and warnings that users see, and helpers for wording them."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral

import numpy as np


class BnlatentError(ValueError):
    """Bad input. The message names what is wrong, where, and the remedy.

    Examples
    --------
    >>> try:
    ...     bl.example("heart-hidden").states("conditon")
    ... except bl.BnlatentError as error:
    ...     print(error)
    The network has no node 'conditon'. Did you mean 'condition'?
    """


class DeclarationError(BnlatentError):
    """A fault in a network. `path` holds the keys that lead to it, so a reader can add the line."""

    def __init__(self, message: str, path: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.path = tuple(path)


class BnlatentWarning(UserWarning):
    """Input that was accepted but may not do what was meant.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", bl.BnlatentWarning)
    ...     rows = bl.sample(bl.example("heart-truth"), 10)
    """


def warn(message: str) -> None:
    warnings.warn(message, BnlatentWarning, stacklevel=3)


def node_error(node: str, key: str, problem: str, *inner_keys: str) -> DeclarationError:
    return DeclarationError(f"node {node!r}: {problem}", ("nodes", node, key, *inner_keys))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put a subject, such as a file's name, in front of any error raised inside."""
    try:
        yield
    except BnlatentError as error:
        raise BnlatentError(f"{subject}: {error}") from None


def listing(names: Iterable[object], most: int = 8) -> str:
    texts = [str(name) for name in names]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most:,} more"
    return ", ".join(texts)


def suggestion(name: object, choices: Iterable[str], kind: str = "choices") -> str:
    """A sentence that offers the nearest choice, or lists them when none is near."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"The {kind} are: {listing(by_folded.values(), 20) or 'none'}."


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def require_whole(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise BnlatentError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_dask(subject: str) -> None:
    if find_spec("distributed") is None:
        raise BnlatentError(f'{subject} needs Dask. In the checkout, run pip install ".[dask]".')


def require_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_) and not (type(value) is int and value in (0, 1)):
        raise BnlatentError(f"{name} must be True or False, not {value!r:.40}.")
