"""A hash table for kernels, which gives equal lists of integers one entry.

The table is one int32 array: a header, then entries, and hash slots in its second half. An entry
is known by its position, and is laid out as

    the key's length | three *notes*, which are the caller's to use | the key

To look a key up, write it at `next_key` and call `intern`. A new key is then already in place.
"""

import numpy as np

from bnlatent.support.compiled import Pointer, ahead, part, routine

END, _MASK, _COUNT, _SLOTS = range(4)
"""The header: where the entries end, the number of slots less one, the number of entries, and
where the slots begin."""
FIRST_ENTRY = 4

LENGTH, FIRST_NOTE, SECOND_NOTE, THIRD_NOTE, KEY = range(5)
"""The cells of an entry."""
NEW = -1
"""What the first note of a new entry holds. The other two hold anything."""

_EMPTY = 0  # no entry lies at 0, where the header is
_FIRST_SLOTS = 256  # slots are cleared as they come into use, so a small plan touches few pages
_GROWTH = 4  # a power of two, for the mask; each growth hashes every key again
_SLOTS_PER_ENTRY = 3  # linear probing stays short while two slots in three are empty
_MIXER = 0x2545F4914F6CDD1D  # the multiplier of xorshift64*, which stirs the high bits well


@routine
def clear(table: Pointer, capacity: int) -> None:
    table[END] = FIRST_ENTRY
    table[_COUNT] = 0
    table[_SLOTS] = capacity // 2
    _rehash(table, _FIRST_SLOTS)


@part
def entries(table: Pointer) -> int:
    return int(table[_COUNT])


@part
def room(table: Pointer) -> int:
    """The longest key that still fits."""
    return int(table[_SLOTS] - table[END] - KEY)


@part
def next_key(table: Pointer) -> Pointer:
    """Where to write the key that `intern` looks up."""
    return ahead(table, table[END] + KEY)


@routine
def intern(table: Pointer, length: int) -> int:
    """The entry of the key at `next_key`, which is added if new. The caller sees to `room`."""
    key, slots = next_key(table), ahead(table, table[_SLOTS])
    slot = _hash(key, length) & table[_MASK]
    while slots[slot] != _EMPTY:
        entry = int(slots[slot])
        if table[entry + LENGTH] == length:
            at = 0
            while at < length and table[entry + KEY + at] == key[at]:
                at += 1
            if at == length:
                return entry
        slot = (slot + 1) & table[_MASK]

    entry = int(table[END])
    slots[slot] = entry
    table[entry + LENGTH] = length
    table[entry + FIRST_NOTE] = NEW
    table[END] += KEY + length
    table[_COUNT] += 1
    is_crowded = table[_COUNT] * _SLOTS_PER_ENTRY > table[_MASK]
    if is_crowded and table[_MASK] * _GROWTH < table[_SLOTS]:
        _rehash(table, _GROWTH * (table[_MASK] + 1))
    return entry


@part
def _hash(key: Pointer, length: int) -> int:
    mixed = np.int64(length)
    for at in range(length):
        mixed = (mixed + key[at]) * _MIXER
    return int(mixed >> 32)


@routine
def _rehash(table: Pointer, size: int) -> None:
    """Spread the entries over `size` slots."""
    slots = ahead(table, table[_SLOTS])
    table[_MASK] = size - 1
    for slot in range(size):
        slots[slot] = _EMPTY
    entry = FIRST_ENTRY
    while entry < table[END]:
        slot = _hash(ahead(table, entry + KEY), table[entry + LENGTH]) & (size - 1)
        while slots[slot] != _EMPTY:
            slot = (slot + 1) & (size - 1)
        slots[slot] = entry
        entry += KEY + table[entry + LENGTH]
