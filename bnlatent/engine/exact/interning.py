"""A hash table for kernels, which gives equal lists of integers one entry.

The table is one int32 array: a header, entries, and hash slots in its second half. An entry is
known by its position. It holds the key's length, three cells for the caller, and the key.
"""

import numpy as np

from bnlatent.support.compiled import Pointer, ahead, part, routine

END, _MASK, _COUNT, _SLOTS = range(4)
FIRST_ENTRY = 4
KEY = 4
"""Where an entry's key begins."""
NEW = -1
"""What the first of the caller's cells holds in a new entry."""


@routine
def clear(table: Pointer, capacity: int) -> None:
    table[END], table[_COUNT], table[_SLOTS] = FIRST_ENTRY, 0, capacity // 2
    _rehash(table, 256)


@part
def room(table: Pointer) -> int:
    """The longest key that still fits."""
    return int(table[_SLOTS] - table[END] - KEY)


@part
def next_key(table: Pointer) -> Pointer:
    """Where to write the key that `intern` looks up."""
    return ahead(table, table[END] + KEY)


@part
def _hash(key: Pointer, length: int) -> int:
    mixed = np.int64(length)
    for at in range(length):
        mixed = (mixed + key[at]) * 0x2545F4914F6CDD1D
    return int(mixed >> 32)


@routine
def _rehash(table: Pointer, size: int) -> None:
    slots = ahead(table, table[_SLOTS])
    table[_MASK] = size - 1
    for slot in range(size):
        slots[slot] = 0
    entry = FIRST_ENTRY
    while entry < table[END]:
        slot = _hash(ahead(table, entry + KEY), table[entry]) & (size - 1)
        while slots[slot]:
            slot = (slot + 1) & (size - 1)
        slots[slot] = entry
        entry += KEY + table[entry]


@routine
def intern(table: Pointer, length: int) -> int:
    key, slots = next_key(table), ahead(table, table[_SLOTS])
    slot = _hash(key, length) & table[_MASK]
    while slots[slot]:
        entry = int(slots[slot])
        if table[entry] == length:
            at = 0
            while at < length and table[entry + KEY + at] == key[at]:
                at += 1
            if at == length:
                return entry
        slot = (slot + 1) & table[_MASK]
    entry = int(table[END])
    slots[slot], table[entry], table[entry + 1] = entry, length, NEW
    table[END] += KEY + length
    table[_COUNT] += 1
    if table[_COUNT] * 3 > table[_MASK] and table[_MASK] * 4 < table[_SLOTS]:
        _rehash(table, 4 * (table[_MASK] + 1))
    return entry


@part
def entries(table: Pointer) -> int:
    return int(table[_COUNT])
