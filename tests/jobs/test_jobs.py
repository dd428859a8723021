"""Slips that people make in whole jobs."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network

import bnlatent as bl
from bnlatent.support.handles import opened

COPY = {"states": 2, "parents": ["a"], "table": {0: [1, 0], 1: [0, 1]}}
ROWS = pd.DataFrame({"a": [0, 0, 1, 1, 1], "b": [0, 1, 1, 0, 1]})


def test_rows_that_overrule_a_zero_are_listed():
    root = {"states": 2, "table": [0.5, 0.5]}
    free, fixed = network(a=root, b=COPY), network(a=root, b=COPY | {"fixed": True})
    assert "(row 1, row 3), so the fit moved zeros in 'b'" in bl.fit(free, ROWS).findings[0]
    assert "row 1, row 3" in bl.check(free, ROWS).notes[0]
    assert "row 1, row 3" in bl.check(fixed, ROWS).problems[0]
    with pytest.raises(bl.BnlatentError, match="All such rows: row 1, row 3"):
        bl.fit(fixed, ROWS)


def test_forgotten_weights_are_noticed():
    net, table = network(a={}, b={}), ROWS[:4].assign(people=[30, 4, 50, 2])
    assert "column 'people' is not used" in bl.fit(net, table).summary()
    assert not bl.fit(net, table, "people").findings
    with pytest.raises(bl.BnlatentError, match="sampling_weights"):
        bl.fit(net, table, table["people"] * 1.1)
    with pytest.raises(bl.BnlatentError, match="need a column"):
        bl.fit(net, table, sampling_weights=True)


def test_plus_is_the_second_state(patients):
    signs = patients.astype(object).replace({"no": "-", "yes": "+"})
    net = latent_classes(["chest_pain", "breathlessness", "fatigue"], ["absent", "present"])
    fit = bl.fit(net, signs)
    assert bl.query(fit.network, "c", {"chest_pain": "+"}).idxmax() == "present"
    assert "absent goes with chest_pain=-" in " ".join(fit.summary().split())


def test_a_code_for_blanks_that_never_occurs(tmp_path):
    (tmp_path / "d.csv").write_text("a\nyes\nRefused\n")
    with pytest.warns(bl.BnlatentWarning, match="no cell holds 'Refuzed'"):
        bl.read_data(tmp_path / "d.csv", network(a={}), missing="Refuzed")


@pytest.mark.parametrize("name", ["AsiaDiagnosis", "CancerMAX", "benefits"])
def test_a_genie_file_that_is_written_back_keeps_its_dress(run, reference, name):
    source = reference / f"formats/genie_{name}.xdsl"
    expert = bl.load(source)
    hidden = opened(expert).order[0]
    bl.sample(expert, 300, missing=0.3).drop(columns=hidden).to_csv("logs.csv", index=False)
    assert hidden not in bl.read_data("logs.csv", expert, hidden=hidden)
    for output in ("new.xdsl", "new.yaml"):
        run("fit", source, "logs.csv", "--hide", hidden, "--confidence", 20, "-o", output)
    written, fitted = bl.load("new.xdsl"), bl.load("new.yaml")
    assert written.hidden == [hidden]
    assert all(
        np.allclose(opened(written).as_categorical(n), opened(fitted).as_categorical(n))
        for n in expert
    )
    assert bl.diff(expert, written)["distance"].max() > 0.01
    old, new = (ElementTree.parse(path) for path in (source, Path("new.xdsl")))
    assert len({ElementTree.tostring(each.find("extensions")) for each in (old, new)}) == 1
    assert [s.attrib for s in old.iter("state")] == [s.attrib for s in new.iter("state")]


def test_a_superscript_is_not_its_digit():
    fit = bl.fit(network(a={}), pd.DataFrame({"a": ["102", "10²", "x"]}))
    assert len(fit.network.states("a")) == 3


def test_a_query_refuses_options_that_it_would_ignore(run):
    assert "no node 'nosuch'" in run("query", "heart-truth", "condition", "--hide", "nosuch").stderr
    assert "needs --data" in run("query", "heart-truth", "condition", "--observe", "x").stderr


def test_other_columns_are_written_back_whatever_they_hold(run):
    bl.sample(bl.example("heart-truth"), 2).assign(tags=[[1, 2], [3]]).to_parquet("d.parquet")
    assert ",[1 2]," in run("predict", "heart-truth", "d.parquet").stdout
