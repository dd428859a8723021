"""Names such as `pixel{0..783}`, and `{i}` and `{i-1}` within them."""

import re
from collections.abc import Iterable

from bnlatent.network.values import Place
from bnlatent.support import limits

RANGE = re.compile(r"\{([0-9]{1,15})\.\.([0-9]{1,15})\}")
INDEX = re.compile(r"\{i(?: *([-+]) *([0-9]{1,15}))?\}")


def size(name: str, place: Place) -> int:
    found = list(RANGE.finditer(name))
    if len(found) > 1:
        raise place.error(f"{name!r} holds two ranges. Declare one range at a time.")
    count = int(found[0][2]) - int(found[0][1]) + 1 if found else 1
    if count < 1:
        raise place.error(f"the range {found[0][0]} runs backwards. Put the lower end first.")
    if count > limits.NODES:
        raise place.error(f"the range {found[0][0]} passes the limit of {limits.NODES:,} nodes.")
    return count


def members(name: str, place: Place) -> list[tuple[str, str | None]]:
    """Each name in a range with its index as written; a plain name has no index."""
    found, count = RANGE.search(name), size(name, place)
    if not found:
        return [(name, None)]
    first = found[1]
    before, after = name[: found.start()], name[found.end() :]
    width = len(first) if first.startswith("0") else 1
    indices = [f"{index:0{width}}" for index in range(int(first), int(first) + count)]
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
