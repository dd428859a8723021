"""The limits that Linux control groups (cgroups) put on this process, as in Docker or Slurm.

psutil and `os` see the whole machine. joblib knows a CPU quota, but only at the top of the tree of
groups, and nothing of memory.
"""

import math
from pathlib import Path
from typing import NamedTuple

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")
_NO_LIMIT = 2**62  # version 1 writes "unlimited" as a number just under 2**63


class _MemoryFiles(NamedTuple):
    limit: str
    usage: str
    caches: tuple[str, ...]
    """The entries of memory.stat for cached files, which are given up when memory is needed."""


_MEMORY_FILES = (
    _MemoryFiles("memory.max", "memory.current", ("active_file", "inactive_file")),
    _MemoryFiles(  # version 1
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)


def cpu_limit() -> int | None:
    """How many threads the tightest quota keeps busy, if there is one."""
    limits = []
    for group in _groups("cpu"):
        numbers = _numbers(group / "cpu.max")
        if not numbers:  # version 1
            numbers = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        if len(numbers) == 2 and min(numbers) > 0:
            quota, period = numbers
            limits.append(math.ceil(quota / period))
    return min(limits, default=None)


def memory_left() -> int | None:
    """The bytes that can still be taken under the tightest limit, if there is one."""
    amounts = []
    for group in _groups("memory"):
        for files in _MEMORY_FILES:
            limit = _numbers(group / files.limit)
            if limit and limit[0] < _NO_LIMIT:
                amounts.append(max(limit[0] - _memory_held(group, files), 0))
    return min(amounts, default=None)


def _memory_held(group: Path, files: _MemoryFiles) -> int:
    held = sum(_numbers(group / files.usage))
    for line in _text(group / "memory.stat").splitlines():
        name, _, amount = line.partition(" ")
        if name in files.caches and amount.isdecimal():
            held -= int(amount)
    return max(held, 0)


def _groups(controller: str) -> list[Path]:
    """The folders of this process's group and of those above it, whose limits all apply.

    A container often has its own group mounted at the top, so some of these may not exist.
    """
    version_1_top = _MOUNT / controller
    groups = [_MOUNT, version_1_top]
    for line in _text(_MEMBERSHIP).splitlines():
        controllers, _, name = line.partition(":")[2].partition(":")
        if controllers and controller not in controllers.split(","):
            continue
        group = version_1_top if controllers else _MOUNT
        for part in name.split("/"):
            group = group / part
            groups.append(group)
    return list(dict.fromkeys(groups))


def _numbers(path: Path) -> list[int]:
    """Words for "no limit", which are `max` and `-1`, are left out."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
