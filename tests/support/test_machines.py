"""Narrow consoles, containers, and arguments of the wrong kind."""

import io
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import bnlatent as bl
from bnlatent.cli import main
from bnlatent.support import container, machine

STATES = ["größer", "温度−1", "🙂"]
MB = 2**20


@pytest.fixture(params=["cp1252", "ascii", "cp437"])
def narrow(request, run):
    """Runs a command whose streams have a narrow encoding."""
    node = {"states": STATES, "table": [0.3, 0.3, 0.4]}
    bl.save(bl.Network.from_dict({"name": "Ω", "nodes": {"λ": node}}), "net.yaml")
    runner = CliRunner(charset=request.param)
    return lambda *arguments: runner.invoke(main, arguments, catch_exceptions=False)


def test_text_survives_a_narrow_console(narrow):
    for name in main.commands:
        assert narrow(name, "--help").exit_code == 0
    assert narrow("count", "heart-hidden", "net.yaml").exit_code == 0
    assert narrow("query", "net.yaml", "λ").exit_code == 0
    assert narrow("query", "net.yaml", "温").exit_code == 2
    assert narrow("温").exit_code == 2


def test_data_read_back_exactly_from_a_narrow_pipe(narrow):
    rows = pd.read_csv(io.BytesIO(narrow("sample", "net.yaml", "50").stdout_bytes))
    assert set(rows["λ"]) == set(STATES)
    assert list(json.loads(narrow("query", "net.yaml", "λ", "--json").stdout_bytes)) == STATES


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Lays out control groups as the kernel does, on a machine of 64 cores."""

    def lay_out(membership, files):
        (tmp_path / "cgroup").write_text(membership)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(container, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(container, "_MOUNT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name in ("BNLATENT_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    machine._cpu_limit.cache_clear()
    yield lay_out
    machine._cpu_limit.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        ("3:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": 200, "cpu/cpu.cfs_period_us": 100}, 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64),
        ("", {}, 64),
    ],
)
def test_threads_follow_the_quota(groups, membership, files, threads):
    groups(membership, files)
    assert machine.thread_count() == threads


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/memory.max": 50 * MB,
                "job/memory.current": 45 * MB,
                "job/memory.stat": f"anon {30 * MB}\ninactive_file {15 * MB}",
                "job/step/memory.max": "max",
            },
        ),
        (
            "4:memory:/job",
            {
                "memory/memory.limit_in_bytes": 9223372036854771712,
                "memory/job/memory.limit_in_bytes": 50 * MB,
                "memory/job/memory.usage_in_bytes": 45 * MB,
                "memory/job/memory.stat": f"inactive_file 1\ntotal_inactive_file {15 * MB}",
            },
        ),
    ],
)
def test_refusals_follow_the_memory_limit(groups, truth, membership, files):
    groups(membership, files)
    assert machine.free_memory() == 20 * MB
    with pytest.raises(bl.BnlatentError, match="memory"):
        bl.sample(truth, 1_000_000)


@pytest.mark.parametrize(
    "odd", [3, 1.5, b"a.yaml", ["a"], {}, "", "a\0", "a" * 300, "loop"], ids=repr
)
def test_odd_paths_and_names(run, truth, odd):
    Path("loop").symlink_to("loop")
    for call in (
        bl.load,
        bl.example,
        lambda path: bl.save(truth, path),
        lambda path: bl.save(truth, "a.xdsl", like=path),
    ):
        with pytest.raises(bl.BnlatentError):
            call(odd)
    if isinstance(odd, str) and "\0" not in odd:  # which no shell can pass
        assert run("count", odd).exit_code == 2
        assert run("sample", "heart-truth", "-o", odd).exit_code == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda net: bl.plot.graph(net, ax="left"),
        lambda net: bl.plot.growth([net], "fatigue", more=None),
        lambda net: bl.plot.selection(pd.DataFrame({"a": [1]})),
        lambda net: bl.plot.profiles(net, intervals=True),
        lambda net: bl.plot.profiles(net, "fatigue"),
        lambda net: bl.plot.images(net, 3),
        lambda net: bl.plot.images(net, "fatigue", shape=(-1, -1)),
        lambda net: bl.plot.learning_curve([net], bl.sample(net, 9), sizes=["all"]),
    ],
)
def test_odd_arguments_to_pictures(truth, call):
    with pytest.raises(bl.BnlatentError):
        call(truth)


def test_the_remedy_for_a_networks_encoding_works(run):
    Path("old.yaml").write_bytes("nodes: {größe: {states: 2}}".encode("cp1252"))
    assert "convert --encoding" in run("count", "old.yaml").stderr
    run("convert", "old.yaml", "new.yaml", "--encoding", "cp1252")
    assert bl.load("new.yaml").nodes == ["größe"]
