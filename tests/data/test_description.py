"""One description of data, taken by every function and command."""

import inspect
import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import network
from numpy.testing import assert_allclose

import bnlatent as bl
from bnlatent.cli import main
from bnlatent.data.description import OPTIONS

CHAIN = bl.example("poisson-hmm")
CLEAN = bl.sample(CHAIN, 12, steps=8, missing=0.1)
CELLS = ("regime", "calm", "calm"), ("regime", "active", "calm")
CALLS = {
    "fit": lambda data, **given: bl.fit(CHAIN, data, starts=1, **given).log_likelihood,
    "log_likelihood": lambda data, **given: bl.log_likelihood(CHAIN, data, **given),
    "posterior": lambda data, **given: bl.posterior(CHAIN, data, "regime", **given),
    "most_likely": lambda data, **given: bl.most_likely(CHAIN, data, **given) == "calm",
    "impute": lambda data, **given: bl.impute(CHAIN, data, **given)["count"].astype(float),
    "forecast": lambda data, **given: bl.forecast(CHAIN, data, "count", 2, **given),
    "compare": lambda data, **given: bl.compare([CHAIN], data, folds=0, **given)["bic"],
    "select": lambda data, **given: bl.select(CHAIN, data, "regime", [2], folds=0, **given)["bic"],
    "diff": lambda data, **given: bl.diff(CHAIN, CHAIN, data, **given)["expected_count"],
    "surface": lambda data, **given: bl.surface(CHAIN, data, *CELLS, [0.9], [0.2], **given),
    "check": lambda data, **given: bl.check(CHAIN, data, **given).cost.rows,
}
DESCRIBED = {
    "sequence": ["ward", "bed"],
    "time": "day",
    "step": "row",
    "day_first": True,
    "missing": -9,
    "weights": "w",
    "sampling_weights": True,
    "hidden": "regime",
}
MESSY = pd.DataFrame(
    {
        "ward": CLEAN["sequence"] // 4,
        "bed": CLEAN["sequence"] % 4,
        "day": CLEAN["time"]
        .map(dict(enumerate([1, 2, 4, 5, 6, 9, 11, 12])))
        .map("{}/03/24".format),
        "count": CLEAN["count"].fillna(-9),
        "w": 2.5,
    }
)
FLAGS = "--sequence ward,bed --time day --step row --day-first --missing -9 --weights w".split()  # noqa: SIM905


@pytest.mark.parametrize("name", CALLS)
def test_each_function_follows_the_description(name):
    assert_allclose(CALLS[name](MESSY, **DESCRIBED), CALLS[name](CLEAN, sequence="sequence"), 1e-5)


def test_each_function_that_takes_data_shows_all_the_options():
    functions = [getattr(bl, name) for name in bl.__all__] + [
        getattr(bl.plot, name) for name in bl.plot.__all__
    ]
    signatures = [inspect.signature(each) for each in functions if inspect.isfunction(each)]
    taking = [each for each in signatures if "data" in each.parameters]
    assert len(taking) > len(CALLS)
    for signature in (*taking, inspect.signature(bl.read_data)):
        assert set(OPTIONS) <= set(signature.parameters)
    with pytest.raises(TypeError, match="Did you mean 'sequence'"):
        bl.fit(CHAIN, CLEAN, sequences="sequence")


def test_each_command_that_takes_data_has_all_the_options():
    flags = {name: {o for p in each.params for o in p.opts} for name, each in main.commands.items()}
    wanted = {f"--{name}".replace("_", "-") for name in OPTIONS} - {"--hidden", "--observed"}
    for name in (name for name in flags if flags[name] & {"data", "--data"}):
        assert wanted | {"--hide", "--observe"} <= flags[name], name


def test_a_command_follows_the_description(run):
    MESSY.to_csv("d.csv", index=False)
    refused = run("fit", "poisson-hmm", "d.csv", *FLAGS)
    assert refused.exit_code == 2 and "--sampling-weights" in refused.stderr
    found = json.loads(
        run("fit", "poisson-hmm", "d.csv", *FLAGS, "--sampling-weights", "--json").stdout
    )
    assert found["log_likelihood"] == pytest.approx(CALLS["fit"](CLEAN, sequence="sequence"))
    assert (found["sequences"], found["steps"]) == (12, 96)
    copies = run("fit", "poisson-hmm", "d.csv", *FLAGS, "--no-sampling-weights", "--json").stdout
    assert json.loads(copies)["n"] == 2.5 * found["n"]


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow(convert, heart, truth, patients):
    data = convert(patients)
    assert bl.fit(heart, data).log_likelihood == bl.fit(heart, patients).log_likelihood
    assert_allclose(
        bl.posterior(truth, data, "condition"), bl.posterior(truth, patients, "condition")
    )
    assert bl.impute(truth, data).astype(str).equals(bl.impute(truth, patients).astype(str))
    with pytest.raises(bl.BnlatentError, match="collect"):
        bl.fit(heart, pl.from_pandas(patients).lazy())


def test_partitions_follow_the_description():
    parts = dd.from_pandas(MESSY, 3)
    assert CALLS["fit"](parts, **DESCRIBED) == pytest.approx(CALLS["fit"](MESSY, **DESCRIBED))


def counted(frame):
    return frame.astype(object).value_counts(dropna=False).rename("n").reset_index()


def test_a_table_of_counts_needs_no_option(truth, patients):
    symptoms = network(fatigue={}, chest_pain={"parents": ["fatigue"]})
    wide = network(**{"x{1..30}": {"states": 2, "table": [0.9, 0.1]}})
    full = bl.sample(truth, 50_000)
    for net, rows in [
        (truth, patients),
        (truth, full),
        (symptoms, full),
        (wide, bl.sample(wide, 900)),
    ]:
        by_count = bl.log_likelihood(bl.fit(net, rows).network, counted(rows), weights="n")
        assert by_count.sum() == pytest.approx(bl.fit(net, rows).log_likelihood)


@pytest.mark.parametrize("kind", ["repeated rows", "distinct rows", "measurements", "shares"])
def test_other_weights_must_be_named(kind, truth):
    rng = np.random.default_rng(0)
    net = {
        "distinct rows": network(**{"x{1..40}": {"states": 2, "table": [0.5, 0.5]}}),
        "measurements": bl.example("gaussian-mixture"),
    }.get(kind, truth)
    data = bl.sample(net, 200).assign(id=range(200), n=rng.integers(200, 900, 200))
    if kind == "shares":
        data = counted(bl.sample(net, 200)).eval("n = n / 200")
    with pytest.raises(bl.BnlatentError, match=r"sampling_weights=True.*sampling_weights=False"):
        bl.fit(net, data, "n")
    assert bl.fit(net, data, "n", sampling_weights=True).n == pytest.approx(len(data))
    assert bl.fit(net, data, "n", sampling_weights=False).n == pytest.approx(data["n"].sum())


def test_weights_in_a_file_with_decimal_commas(tmp_path):
    Path(tmp_path / "d.csv").write_text("a;w;v\nx;1,50;1.250\ny;2,25;980\n")
    net = network(a={})
    data = bl.read_data(tmp_path / "d.csv", net)
    assert bl.fit(net, data, "w", sampling_weights=False).n == 3.75
    with pytest.raises(bl.BnlatentError, match="decimal"):
        bl.fit(net, data, "v")
    assert bl.fit(net, data, "v", decimal=",").n == 2230
