"""A tape prints what it does."""

import re

import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network, random_case, textbook

import bnlatent as bl
from bnlatent.engine.exact import tape as tapes
from bnlatent.engine.exact.printing import describe

THREE_NODES = """\
contractions: 4, multiplications: 16, cells of its own: 5, roots: 3

batch  kind  inputs  summed states  output cells  count  multiplications
    1   sum       3              2             1      2                8
    2   sum       3              2             2      1                8
    3   sum       1              2             1      1                0

batch  contraction
    1  [12] = sum([8] * [4] * [0])
    1  [13] = sum([8] * [6] * [2])
    2  [14] = sum([8] * [6] * [0])
    3  [16] = sum([14])

weight  root
     3  [12]
     1  [13]
     1  [16]"""


@pytest.fixture
def planned(monkeypatch):
    """The tapes that are made during a test."""
    made, initialise = [], tapes.Tape.__init__

    def recording(self, *arguments, **keywords):
        initialise(self, *arguments, **keywords)
        made.append(self)

    monkeypatch.setattr(tapes.Tape, "__init__", recording)
    return made


def three_nodes():
    child = {"states": 2, "parents": ["h"], "table": {0: [0.9, 0.1], 1: [0.2, 0.8]}}
    net = network(h={"hidden": True, "states": 2, "table": [0.6, 0.4]}, a=child, b=child)
    return net, pd.DataFrame({"a": [0, 0, 0, 1, 1], "b": [0, 0, 0, 1, None]})


def test_a_short_tape_in_full(planned):
    textbook(*three_nodes(), 1)
    assert describe(planned[-1]) == THREE_NODES


def test_addresses_can_be_named(planned):
    textbook(*three_nodes(), 1)
    tape, asked = planned[0], set()

    def name_of(address):
        asked.add(address)
        return "P(h)" if address == 8 else ""

    assert describe(tape, name_of) == describe(tape).replace("[8]", "P(h)")
    assert 8 in asked and max(asked) < tape.start


def test_a_maximum_and_roots_kept_by_row(planned):
    net, data = three_nodes()
    bl.most_likely(net, data)
    assert any(" = max(" in describe(tape) for tape in planned)
    bl.log_likelihood(net, data)
    assert "roots, row after row" in describe(planned[-1])


def test_a_tape_of_folds_without_roots():
    tape = tapes.products([(6, np.array([[16, 0, 8], [24, 8, 8]]))], 16, 32)
    assert describe(tape).splitlines() == [
        "contractions: 2, multiplications: 12, cells of its own: 16, roots: 0",
        "",
        "batch        kind  inputs  summed states  output cells  count  multiplications",
        "    1  dense fold       2              -             6      2               12",
        "",
        "batch  contraction",
        "    1  [16] = fold([0] * [8])",
        "    1  [24] = fold([8] * [8])",
    ]


def test_a_long_tape_shows_its_batches_alone(planned):
    data = pd.DataFrame(np.random.default_rng(0).integers(6, size=(500, 3)), columns=list("xyz"))
    textbook(latent_classes("xyz", 3, states=6), data, 1)
    tape = max(planned, key=lambda each: each.op_count)
    text = describe(tape)
    assert tape.op_count > 100 and " = " not in text
    assert text.endswith(f"and {len(tape.roots) - 40} more")


@pytest.mark.parametrize("seed", range(20))
def test_the_table_adds_up(planned, seed):
    net, data, _ = random_case(seed)
    bl.log_likelihood(net, data)
    for tape in planned:
        text = describe(tape).replace(",", "")
        rows = re.findall(r"^ *\d+ +[a-z ]+\d+ +\S+ +\d+ +(\d+) +(\d+)$", text, re.MULTILINE)
        counts, multiplications = np.array(rows, int).reshape(-1, 2).sum(axis=0)
        assert len(rows) == len(tape.program.batches) and counts == tape.op_count
        assert f"multiplications: {multiplications} " in text
