import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from cases import network, random_case
from hypothesis import given
from hypothesis import strategies as st

import bnlatent as bl
from bnlatent.support.handles import opened

TRICKY = ["no", "yes", "None", "true", "01", "1.10", "~", "a: b", "{i}", "x{1..2}", "#", " é "]
texts = st.one_of(st.sampled_from(TRICKY), st.text(min_size=1, max_size=6).filter(str.strip))


@pytest.fixture
def loads(tmp_path):
    def load(text):
        (tmp_path / "net.yaml").write_text(text, encoding="utf-8")
        return bl.load(tmp_path / "net.yaml")

    return load


def test_names_stay_as_typed(loads):
    net = loads("nodes:\n  no: {states: [no, yes, None, true, 01, 1.10, null]}")
    assert net.states("no") == ("no", "yes", "None", "true", "01", "1.10", "null")


def test_rows_are_matched_by_name(loads):
    net = loads("""nodes:
  c: {states: 2, parents: [a, b],
      table: {y: {q: [.4, .6], p: [.3, .7]}, x: {p: [.1, .9], q: [.2, .8]}}}
  a: {states: [x, y]}
  b: {states: [p, q]}""")
    assert net.table("c")["0"].to_dict() == {
        ("x", "p"): 0.1, ("x", "q"): 0.2, ("y", "p"): 0.3, ("y", "q"): 0.4,
    }  # fmt: skip


def test_ranges(loads):
    net = loads("""nodes:
  x00: {states: 2}
  x{01..10}: {states: 2, parents: [x{i-1}], shared: true, table: {0: [1, 0], 1: [0.5, 0.5]}}
  y{1..3}: {states: 3, parents: ["x0{i}"]}""")
    assert opened(net)["x10"].parents == ("x09",) and opened(net)["y3"].parents == ("x03",)
    assert net.table("x07").iloc[1].tolist() == [0.5, 0.5]
    assert bl.count(net).total == 1 + 2 + 3 * 4


@given(st.integers(0, 10**6), st.lists(texts, min_size=1, max_size=4, unique=True), texts)
def test_saving_is_exact(tmp_path, seed, states, description):
    declared = random_case(seed)[0].to_dict()
    declared["nodes"]["no"] = {"states": states, "description": description}
    net = bl.Network.from_dict(declared | {"name": description})
    bl.save(net, tmp_path / "net.yaml")
    assert (
        bl.load(tmp_path / "net.yaml").to_dict()
        == net.to_dict()
        == declared | {"name": description}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: {parents: [b]}\n  b: {parents: [a]}", r"line 3.*cycle, b -> a -> b"),
        ("smoke: {}\n  b: {parents: [smok]}", r"line 3.*'smok'.*Did you mean 'smoke'"),
        ("a:\n    state: 2", r"line 3.*unknown key 'state'.*'states'"),
        ("a: {}\n  a: {}", r"line 3: 'a' repeats line 2"),
        ("a1: {}\n  a{1..2}: {}", r"line 3.*declared twice"),
        ("a: {states: 2, table: [0.5, 0.4]}", r"line 2.*sums to 0.9"),
        ("a: {states: 2, table: [1.5, -0.5]}", r"negative"),
        ("a: {states: 2, table: [1]}", r"has 1 number but needs 2"),
        ("a: {states: 2, table: [half, nan]}", r"must be a number"),
        ("a: {states: 2}\n  b: {states: 2, parents: [a], table: {0: [1, 0]}}", r"lacks a=1"),
        ("a: {states: 2}\n  b: {states: 2, parents: [a], table: [1, 0]}", r"key for each a"),
        ("a: {states: [x, x]}", r"'x' twice"),
        ("a: {hidden: true}", r"needs `states`"),
        ("a: {hidden: perhaps}", r"true or false"),
        ("a: {states: 2}\n  b: {states: 3, same_as: a}", r"cannot share"),
        ("a: {states: [x, y]}\n  b: {states: [y, x], same_as: a}", r"same order"),
        ("a: {states: [x, y}", r"line 2: not valid YAML"),
        ("a{1..999999999}: {}", r"limit"),
        ("a: " + "[" * 500, r"limit"),
    ],
)
def test_faults_name_the_line(loads, text, message):
    with pytest.raises(bl.BnlatentError, match=r"net\.yaml: .*" + message):
        loads(f"nodes:\n  {text}")


def test_rounded_rows_are_normalised():
    assert network(a={"states": 3, "table": [0.333] * 3}).table("a").sum().sum() == pytest.approx(1)


def test_a_failed_save_changes_nothing(tmp_path, heart, monkeypatch):
    (tmp_path / "net.yaml").write_text("before")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(bl.BnlatentError, match="No space"):
        bl.save(heart, tmp_path / "net.yaml")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_pgmpy_round_trip(truth):
    model = truth.to_pgmpy()
    assert model.check_model() and model.latents == {"condition"}
    value = model.get_cpds("condition").get_value(
        condition="present", smoking="yes", poor_diet="no", inactivity="no"
    )
    assert value == 0.3
    assert bl.from_pgmpy(model).to_dict()["nodes"] == truth.to_dict()["nodes"]


def test_heart_counts(heart):
    assert bl.count(heart).by_node.parameters.tolist() == [1, 1, 1, 8, 2, 2, 2]
    assert (
        bl.count(bl.without_hidden(heart)).total == bl.count(bl.example("heart-direct")).total == 27
    )
    assert bl.count(bl.without_hidden(heart, exact=True)).total == 59
    ternary = network(**{n: e | {"states": 3} for n, e in heart.to_dict()["nodes"].items()})
    assert bl.count(ternary).total == 78
    assert bl.count(bl.without_hidden(ternary, exact=True)).total == 708


def test_huge_counts_are_exact():
    net = network(**{"x{1..60}": {"states": 3}}, y={"states": 2, "parents": ["x{1..60}"]})
    assert bl.count(net).by_node.parameters["y"] == 3**60
    assert bl.count(net).total == 3**60 + 120


@given(st.integers(0, 10**6))
def test_the_exact_direct_network_claims_no_false_independence(seed):
    net = random_case(seed, most_nodes=10)[0]
    direct = bl.without_hidden(net, exact=True)
    assert set(direct) == set(net) - set(net.hidden)
    order = sorted(
        filter(direct.__contains__, opened(net).order), key=lambda name: not opened(net)[name].input
    )
    for position, name in enumerate(order):
        parents = set(opened(direct)[name].parents)
        others = set(order[:position]) - parents
        assert nx.is_d_separator(net.graph, {name}, others, parents)
        for parent in parents:
            assert not nx.is_d_separator(net.graph, {name}, others | {parent}, parents - {parent})


def test_tables_cannot_be_changed_from_outside(truth):
    table = truth.table("smoking")
    table.iloc[0, 0] = 5
    truth.graph.clear()
    assert np.isclose(truth.table("smoking").sum().sum(), 1) and len(truth.graph) == 7


def test_counting_imports_nothing_slow():
    program = (
        "import sys, bnlatent as bl; bl.count(bl.example('heart-hidden'));"
        "print({'numba', 'pgmpy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
