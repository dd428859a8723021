"""Dask DataFrames, without a cluster and on one of two worker processes."""

import json
import os
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network, random_case, textbook
from distributed import Client, LocalCluster
from family_kit import CASES
from numpy.testing import assert_allclose

import bnlatent as bl
from bnlatent.data import partitions
from bnlatent.learning.monitor import Monitor
from bnlatent.support.handles import opened


def assert_same(ours, theirs, within=1e-9):
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, rel=1e-9)
    assert ours.n == pytest.approx(theirs.n)
    for name in opened(theirs.network).ties:
        pd.testing.assert_frame_equal(
            ours.network.table(name), theirs.network.table(name), rtol=0, atol=within
        )


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", 200)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks(seed):
    net, data, weights = random_case(seed)
    data = data.assign(w=weights)
    assert_same(
        textbook(net, dd.from_pandas(data, 4), 3, weights="w"), textbook(net, data, 3, weights="w")
    )


@pytest.mark.parametrize("name", CASES)
def test_every_family(name):
    net, data = CASES[name].network(), CASES[name].data(900)
    assert_same(textbook(net, dd.from_pandas(data, 3), 5), textbook(net, data, 5))


def test_the_search_ends_on_all_the_rows(heart, patients):
    data = patients.assign(w=np.linspace(1, 9, len(patients)))
    fits = [
        bl.fit(heart, each, "w", sampling_weights=True) for each in (dd.from_pandas(data, 5), data)
    ]
    assert_same(*fits, within=1e-4)
    assert fits[0].converged
    with pytest.raises(bl.BnlatentError, match="Rows in memory"):
        fits[0].standard_errors("fatigue")


def test_states_and_blanks_that_only_one_partition_has():
    data = pd.DataFrame(
        {"a": ["q10", "q2"] * 500 + ["q2 ", "q1", None], "b": [0, 1, 1] * 334 + [1]}
    )
    net = network(a={}, b={"parents": ["a"]})
    fit = bl.fit(net, dd.from_pandas(data, 7))
    assert fit.network.states("a") == ("q1", "q2", "q10")
    assert_same(fit, bl.fit(net, data), within=1e-6)
    with pytest.raises(bl.BnlatentError, match=r"no column 'aa'\. Did you mean 'a'"):
        bl.fit(network(aa={}), dd.from_pandas(data, 7))


def test_sequences_are_never_cut():
    net, reading = bl.example("poisson-hmm"), {"sequence": "sequence", "time": "time"}
    data = bl.sample(net, 40, steps=10).drop([33, 207])
    with pytest.raises(bl.BnlatentError, match="split across partitions"):
        bl.fit(net, dd.from_pandas(data, 3), **reading)
    whole = dd.from_pandas(data, 3).shuffle("sequence")
    assert_same(textbook(net, whole, 4, **reading), textbook(net, data, 4, **reading))
    scores = bl.log_likelihood(net, whole, **reading).compute().sort_index()
    assert_allclose(scores, bl.log_likelihood(net, data, **reading))


def test_queries_are_lazy_and_equal(truth, patients):
    parts = dd.from_pandas(patients, 3)
    assert_allclose(bl.log_likelihood(truth, parts).compute(), bl.log_likelihood(truth, patients))
    pd.testing.assert_frame_equal(
        bl.posterior(truth, parts, "condition").compute(),
        bl.posterior(truth, patients, "condition"),
    )


def test_on_a_cluster_that_loses_a_worker(run, truth, monkeypatch):
    data = bl.sample(truth, 6000, missing=0.1)
    dd.from_pandas(data, 6).to_parquet("rows")
    expected, count_iteration = textbook(truth, data, 12), Monitor.count_iteration
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster:
        with Client(cluster) as client:
            workers = client.run(os.getpid)

            def killing(monitor, *step):
                count_iteration(monitor, *step)
                if monitor.steps == 5:
                    busiest = max(workers, key=lambda each: len(client.has_what()[each]))
                    os.kill(workers[busiest], signal.SIGKILL)

            assert_same(textbook(truth, dd.read_parquet("rows"), 12), expected)
            with monkeypatch.context() as patch:
                patch.setattr(Monitor, "count_iteration", killing)
                assert_same(textbook(truth, dd.read_parquet("rows"), 12), expected)
            assert set(client.run(os.getpid).values()) != set(workers.values())
        result = run(
            "fit", "heart-hidden", "rows", "--scheduler", cluster.scheduler_address, "--json"
        )
    assert json.loads(result.stdout)["log_likelihood"] == pytest.approx(
        bl.fit(truth, data).log_likelihood
    )


def test_a_folder_on_the_command_line(run):
    data = pd.DataFrame(np.random.default_rng(0).choice([0, 1, 99], (400, 4)), columns=list("abde"))
    dd.from_pandas(data, 3).to_parquet("rows")
    bl.save(latent_classes("abde", 2), "net.yaml")
    run("fit", "net.yaml", "rows", "--missing", 99, "-o", "fit.yaml")
    assert bl.load("fit.yaml").states("a") == ("0", "1")
    run("predict", "fit.yaml", "rows", "--missing", 99, "-o", "out")
    expected = bl.posterior(bl.load("fit.yaml"), data.mask(data == 99), "c")
    assert_allclose(pd.read_parquet("out")["P(c=1)"], expected["1"])
    assert "is a directory" in run("predict", "fit.yaml", "rows", "-o", "out").stderr


def test_a_checkpoint_and_no_files_left_behind(heart, patients, tmp_path):
    scratch, parts = tmp_path / "scratch", dd.from_pandas(patients, 3)
    scratch.mkdir()
    with dask.config.set({"temporary-directory": str(scratch)}):
        first = bl.fit(heart, parts, max_iter=6, checkpoint=tmp_path / "c.yaml")
        second = bl.fit(heart, parts, checkpoint=tmp_path / "c.yaml")
    assert first.log_likelihood < second.log_likelihood
    assert_same(second, bl.fit(heart, patients), within=1e-4)
    assert not list(scratch.iterdir())
