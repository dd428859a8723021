"""What users hold in place of the package's own objects."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar, overload

Inner = TypeVar("Inner")


@dataclass(frozen=True, eq=False)
class Handle(Generic[Inner]):
    """Its subclasses, in `api/`, show only what users need. All layers can open one."""

    _inner: Inner = field(repr=False)


@overload
def opened(value: Handle[Inner]) -> Inner: ...
@overload
def opened(value: object) -> object: ...
def opened(value: object) -> object:
    return value._inner if isinstance(value, Handle) else value
