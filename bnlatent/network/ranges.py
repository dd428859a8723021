"""Names such as `pixel{0..783}`, and `{i}` and `{i-1}` within them."""

import re
from collections.abc import Iterable

from bnlatent.network.values import Place
from bnlatent.support import limits

RANGE = re.compile(r"\{([0-9]{1,15})\.\.([0-9]{1,15})\}")
INDEX = re.compile(r"\{i(?: *([-+]) *([0-9]{1,15}))?\}")


def members(name: str, place: Place) -> list[tuple[str, str | None]]:
    """Each name in a range with its index as written; a plain name has no index."""
    found = list(RANGE.finditer(name))
    if not found:
        return [(name, None)]
    if len(found) > 1:
        raise place.error(f"{name!r} holds two ranges. Declare one range at a time.")
    first, last = found[0].groups()
    if int(last) < int(first):
        raise place.error(f"the range {found[0][0]} runs backwards. Put the lower end first.")
    if int(last) - int(first) >= limits.NODES:
        raise place.error(f"the range {found[0][0]} passes the limit of {limits.NODES:,} nodes.")
    before, after = name[: found[0].start()], name[found[0].end() :]
    width = len(first) if first.startswith("0") else 1
    indices = [f"{index:0{width}}" for index in range(int(first), int(last) + 1)]
    return [(before + index + after, index) for index in indices]


def with_index(name: str, index: str | None, width: int = 1) -> str:
    if index is None:
        return name

    def shifted(found: re.Match[str]) -> str:
        return f"{int(index) + (int(found[1] + found[2]) if found[1] else 0):0{width}}"

    return INDEX.sub(shifted, name)


def spelled_out(names: Iterable[str], place: Place) -> tuple[str, ...]:
    spelled: list[str] = []
    for name in names:
        spelled += [member for member, _ in members(name, place)]
        if len(spelled) > limits.NODES:
            raise place.error(f"the list passes the limit of {limits.NODES:,} names.")
    return tuple(spelled)
