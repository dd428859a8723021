import io
import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnlatent as bl


def test_fit_saves_the_network_that_it_reports(run, patients):
    patients.to_csv("data.csv", index=False)
    report = json.loads(run("fit", "heart-hidden", "data.csv", "-o", "out.yaml", "--json").stdout)
    score = bl.log_likelihood(bl.load("out.yaml"), patients).sum()
    assert report["log_likelihood"] == pytest.approx(score)
    assert (report["parameters"], report["converged"]) == (17, True)


def test_predict_keeps_columns_and_rows(run, truth, patients):
    data = patients.reindex(range(2001)).assign(id=[f"{i:05}" for i in range(2001)], note="NA")
    data.to_csv("data.csv", index=False)
    printed = run("predict", "heart-truth", "data.csv").stdout
    for ours, given in zip(
        printed.splitlines(), Path("data.csv").read_text().splitlines(), strict=True
    ):
        assert ours.startswith(given + ",")
    present = pd.read_csv(io.StringIO(printed))["P(condition=present)"]
    assert_allclose(present, bl.posterior(truth, data, "condition").present)


def test_states_called_none_and_na_in_a_file(run):
    Path("net.yaml").write_text("nodes: {x: {states: [None, NA, some]}, y: {states: 1}}")
    Path("data.csv").write_text("x,y\nNone,0\nNA,0\nNA,0\n,0\nsome,0\n")
    run("fit", "net.yaml", "data.csv", "-o", "out.yaml")
    assert_allclose(bl.load("out.yaml").table("x"), [[0.25, 0.5, 0.25]], atol=1e-6)


def test_query(run, truth):
    answer = json.loads(run("query", "heart-truth", "condition", "fatigue=yes", "--json").stdout)
    assert answer == bl.query(truth, "condition", {"fatigue": "yes"}).to_dict()


def test_count_as_json(run):
    entries = json.loads(
        run("count", "heart-direct", "heart-hidden", "--grow", "fatigue", "--json").stdout
    )
    assert [(each["total"], each["each_further_node"]) for each in entries] == [(27, 8), (17, 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\na,b\n\na,c\n", "data.csv: line 4, column 'y': 'c' is not a state"),
        ('x,y,note\na,b,"two\nlines"\na,c,\n', "data.csv: line 4, column 'y'"),
        ("x,y\na,b\na\n", "data.csv: line 3 has 1 cells"),
        ('x,y\na,"b\na,b\n', "data.csv: line 2 has a quote"),
        ("x,y,x\na,b,a\n", "2 columns are named 'x'"),
        ("x,y\n", "no usable rows"),
        ("", "empty"),
    ],
)
def test_bad_data_changes_no_file(run, content, message):
    Path("net.yaml").write_text("nodes: {x: {states: [a, b]}, y: {states: [a, b]}}")
    Path("data.csv").write_text(content)
    Path("out.yaml").write_text("before")
    result = run("fit", "net.yaml", "data.csv", "-o", "out.yaml")
    assert (result.exit_code, result.stdout, Path("out.yaml").read_text()) == (2, "", "before")
    assert message in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "count absent.yaml",
        "count hart-hidden",
        "count heart-hidden --grow nothing",
        "fit heart-hidden absent.csv",
        "fit heart-hidden data.csv -o data.csv",
        "fit heart-hidden data.csv -o absent/out.yaml",
        "predict heart-hidden data.csv",
        "query heart-truth condition fatigue",
        "query heart-truth condition fatigue=maybe",
        "sample heart-truth --missing 2",
        "compare heart-hidden latent-class data.csv",
    ],
)
def test_bad_arguments(run, patients, arguments):
    patients.to_csv("data.csv", index=False)
    result = run(*arguments.split())
    assert result.exit_code == 2 and result.stderr.count("Error:") == 1
