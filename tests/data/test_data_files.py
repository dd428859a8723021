import gzip
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from cases import network

import bnlatent as bl
from bnlatent.data.writing import write_frame

NET = network(smoker={"states": ["no", "yes"]}, grade={}, weight_kg={"family": "gaussian"})
CLEAN = "smoker,grade,weight_kg,n\nyes,None,70.5,2\nno,high,,1.5\n,low,1081.25,1\n"
VARIANTS = {
    "semicolons.csv": CLEAN.replace(",", ";").replace(".", ",").replace("1081", "1.081"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "titled.csv": "A survey of smokers, 2024\n\nsmoker\n" + CLEAN,
    "gaps.csv": CLEAN.replace("\nno", "\n\n,,,\n  \nno") + ",,,\n",
    "typed.csv": (
        " Smoker ,GRADE,Weight kg,n\nYES ,None, 70.5,2\nNo, high,N/A,1.5\n?,low ,1081.25,1"
    ),
    "quoted.csv": CLEAN.replace("70.5", '"70,5"').replace("1081.25", '"1081,25"'),
}


@pytest.fixture
def clean(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN)
    frame = bl.read_data(tmp_path / "clean.csv", NET)
    assert frame.grade.tolist() == ["None", "high", "low"] and frame.weight_kg[2] == 1081.25
    return frame


@pytest.mark.parametrize("name", VARIANTS)
def test_text_as_people_save_it(tmp_path, clean, name):
    (tmp_path / name).write_bytes(VARIANTS[name].encode())
    pd.testing.assert_frame_equal(bl.read_data(tmp_path / name, NET), clean)


def test_other_kinds_of_file(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["about"]}).to_excel(book, sheet_name="notes")
        clean.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=1)
    clean.to_parquet(tmp_path / "a.parquet")
    clean.to_stata(tmp_path / "a.dta", write_index=False)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in ("a.xlsx", "a.parquet", "a.dta", "a.csv.gz"):
        pd.testing.assert_frame_equal(bl.read_data(tmp_path / name, NET), clean)


def test_value_labels_and_missing_codes(tmp_path):
    frame, labels = (
        pd.DataFrame({"x": [2, 1, 99], "id": [97, 98, 99]}),
        {"x": {1: "low", 2: "high", 99: "refused"}},
    )
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    frame.to_csv(tmp_path / "a.csv", index=False)
    labelled = bl.read_data(tmp_path / "a.sav", network(x={}), missing=99)
    assert labelled.x.cat.categories.tolist() == ["low", "high"] and labelled.id[2] == 99
    for name in ("a.sav", "a.csv"):
        coded = bl.read_data(tmp_path / name, network(x={"states": [1, 2]}), missing=[99])
        assert coded.x.cat.codes.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.replace("low", "lów").encode("cp1252"), "line 4.*UTF-8.*--encoding"),
        ("a.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("a.csv", b'smoker,grade,weight_kg\nno,a,"1,250"', "line 2.*thousands"),
        ("a.csv", b"smoker;grade;weight_kg\nno;a;1.250\nno;a;980", "line 2.*thousands"),
        ("a.xlsx", CLEAN.encode(), "Excel"),
        ("a.parquet", CLEAN.encode(), "Parquet"),
        ("a.sav", CLEAN.encode(), "SPSS"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(bl.BnlatentError, match=message):
        bl.read_data(tmp_path / name, NET)


def test_encoding_option(run):
    bl.save(NET, "net.yaml")
    Path("a.csv").write_bytes(CLEAN.replace("low", "lów").encode("cp1252"))
    assert "lów" in run("fit", "net.yaml", "a.csv", "--encoding", "cp1252").stdout


def test_text_never_becomes_a_formula(run):
    states = ["=1+1", "+ve", "@x", "-", "-2", "'=a"]
    net = network(**{"=x": {"states": states, "table": [1 / 6] * 6}})
    bl.save(net, "net.yaml")
    for name in ("a.csv", "a.xlsx"):
        run("sample", "net.yaml", 100, "-o", name)
        assert bl.read_data(name, net).equals(bl.sample(net, 100))
    assert set(Path("a.csv").read_text().split()) == {
        "'=x",
        "'=1+1",
        "'+ve",
        "'@x",
        "-",
        "-2",
        "''=a",
    }
    assert {row[0].data_type for row in openpyxl.load_workbook("a.xlsx").active} == {"s"}


def test_check_lists_every_problem(run):
    Path("net.yaml").write_text(
        "nodes:\n  a: {states: [x, y], table: [1, 1]}\n  b: {states: 2, colour: red}\n"
        "  c: {states: 2, parents: [z], table: {0: [1, 0]}}\n  d: {}\n"
    )
    Path("data.csv").write_text("a,b,c,n\nx,0,0,1\nq,2,1,-1\nr,0,1,1\n")
    result = run("check", "net.yaml", "data.csv", "--weights", "n", "--json")
    problems = json.loads(result.stdout)["problems"]
    assert result.exit_code == 2 and len(problems) == 7
    for part in (
        "sums to 2",
        "'colour'",
        "'z'",
        "'q'",
        "'r' (line 4)",
        "'2'",
        "column 'd'",
        "'-1'",
    ):
        assert any(part in problem for problem in problems), part


def test_check_describes_good_data(run, patients):
    patients.assign(smoking="no").to_csv("data.csv", index=False)
    report = json.loads(run("check", "heart-hidden", "data.csv", "--json").stdout)
    assert report["columns"]["smoking"] == {"blanks": 0, "unused_states": "yes"}
    assert report["columns"]["fatigue"]["blanks"] == patients.fatigue.isna().sum()
    assert report["cost"]["seconds"] > 0 and not report["problems"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,a\n1,1\n2,0\n3,1\nTotal,2\n", "line 5 looks like a row of totals"),
        ("id,a\n1,high\n2,high.\n", "both 'high' and 'high.'"),
        ("id,a\n", "no rows"),
    ],
)
def test_slips_that_would_make_new_states_are_named(tmp_path, text, cause):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(bl.BnlatentError, match=cause):
        bl.read_data(tmp_path / "d.csv", network(a={}))


def test_both_ways_to_write_an_accent_are_one_state(tmp_path):
    (tmp_path / "d.csv").write_text("a\ncaf\u00e9\ncafe\u0301\ntea\n", encoding="utf-8")
    assert bl.read_data(tmp_path / "d.csv", network(a={}))["a"].cat.codes.tolist() == [0, 0, 1]


@pytest.mark.parametrize("columns", [["text"], ["number"], ["text", "number", "whole", "flag"]])
@pytest.mark.parametrize("text", ["plain", 'a "b", c\nd'])
def test_written_rows_read_back_in_pandas(tmp_path, columns, text):
    cells = {"text": [text, None, "é"], "number": [0.1 + 0.2, None, 1e-30], "whole": [1, -2, 3]}
    frame = pd.DataFrame({**cells, "flag": [True, False, True]})[columns]
    write_frame(frame, tmp_path / "d.csv")
    found = pd.read_csv(tmp_path / "d.csv")
    pd.testing.assert_frame_equal(
        found.fillna({"text": ""}), frame.fillna({"text": ""}), rtol=1e-14
    )
