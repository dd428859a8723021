"""Keeps compiled kernels on disk, under a key that covers all the code they are made from.

numba's own cache watches only the file that defines a kernel. After an upgrade that changed a
helper or a constant in another file, it would go on running the old machine code.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache

_PACKAGE = Path(__file__).parents[1]
_COMPILER = b"from bnlatent.support.compiled import"
_IMPORT = re.compile(rb"^from bnlatent\.([\w.]+) import", re.MULTILINE)


def kernel_sources() -> dict[Path, bytes]:
    """The files that define compiled code, and those that they take names from."""
    contents = {path: path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))}
    defining = {path for path, content in contents.items() if _COMPILER in content}
    imported = {
        _PACKAGE / f"{module.decode().replace('.', '/')}.py"
        for path in defining
        for module in _IMPORT.findall(contents[path])
    }
    wanted = defining | imported
    return {path: content for path, content in contents.items() if path in wanted}


@functools.cache
def _digest() -> str:
    return hashlib.sha256(b"\0".join(kernel_sources().values())).hexdigest()[:16]


class _NamedBySources(CompileResultCacheImpl):  # type: ignore[misc]
    """The key is in the files' names, because an old index may not even unpickle."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{_digest()}"


class _KernelCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _NamedBySources

    def save_overload(self, signature: Any, compiled: Any) -> None:
        kernel_name = self._impl.filename_base.partition("-")[0]
        with contextlib.suppress(OSError):  # a full disk only means compiling again next time
            super().save_overload(signature, compiled)
            for path in Path(self.cache_path).glob(f"{kernel_name}-*.nb[ic]"):
                if _digest() not in path.name:
                    path.unlink()


def cache_for(function: Callable[..., Any]) -> Any:
    """A cache that keeps nothing where no folder can be written to."""
    try:
        return _KernelCache(function)
    except RuntimeError:
        return NullCache()
