"""Tables as they are declared, one level of keys for each parent, to arrays and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnlatent.families import FamilyError, Level
from bnlatent.network.node import Block
from bnlatent.network.values import Place, is_list
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import listing, plural, suggestion


def read_table(nested: Any, block: Block, place: Place) -> Floats:
    rows: list[list[float]] = []
    columns = block.family.columns(block.shape)

    def descend(value: Any, levels: tuple[Level, ...], here: Place) -> None:
        if not levels:
            rows.append(read_row(value, columns, here))
            return
        entries = read_level(value, levels[0], here)
        for label in levels[0].labels:
            if label not in entries:
                raise here.error(f"`{place.path[-1]}` lacks {levels[0].name}={label}. Add it.")
            descend(entries[label], levels[1:], here / label)

    descend(nested, block.levels, place)
    return checked_table(np.array(rows, float), block, place)


def checked_table(table: Floats, block: Block, place: Place) -> Floats:
    try:
        return block.family.checked(table, block.shape)
    except FamilyError as fault:
        if fault.row is None or not block.levels:
            raise place.error(f"`{place.path[-1]}` {fault}") from None
        row = Place((*place.path, *block.row_labels(fault.row)))
        raise row.error(f"the row for {block.describe_row(fault.row)} {fault}") from None


def read_level(value: Any, level: Level, place: Place) -> dict[str, Any]:
    kind = f"a mapping with a key for each {level.name} ({listing(level.labels)})"
    entries = place.mapping(value, kind)
    known = set(level.labels)
    for label in entries:
        if label not in known:
            hint = suggestion(label, level.labels, "keys allowed")
            raise (place / label).error(f"{label!r} is not a state of {level.name!r}. {hint}")
    return entries


def read_row(value: Any, columns: tuple[str, ...], place: Place) -> list[float]:
    if isinstance(value, Mapping):
        named = place.mapping(value, "a row", columns)
        value = [named[column] for column in columns if column in named]
    cells = list(value) if is_list(value) else [value]
    if len(cells) != len(columns):
        raise place.error(
            f"`{': '.join(place.path[2:])}` has {plural(len(cells), 'number')} but needs "
            f"{len(columns)}, one for each of {listing(columns)}."
        )
    return [place.number(cell) for cell in cells]


def nested_table(table: Floats, levels: tuple[Level, ...]) -> Any:
    entries = table.tolist()
    for level in reversed(levels):
        size = len(level.labels)
        entries = [
            dict(zip(level.labels, entries[start : start + size], strict=True))
            for start in range(0, len(entries), size)
        ]
    return entries[0]
