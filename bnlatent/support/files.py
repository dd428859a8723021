"""Reading and writing files without losing any."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from bnlatent.support.errors import BnlatentError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn the ways in which reading a file can fail into clear errors."""
    try:
        yield
    except OSError as error:
        raise BnlatentError(f"{path}: cannot be read: {error.strerror or error}.") from None
    except UnicodeError:
        raise BnlatentError(f"{path}: the text is not UTF-8. Save the file as UTF-8.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only once it is completely written."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # a pipe or a device must be written to, not replaced
            return
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise BnlatentError(f"{path}: cannot be written: {error.strerror or error}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()
