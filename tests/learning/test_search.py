import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, nested, network

import bnlatent as bl
from bnlatent.learning.monitor import Monitor


def chain_of_clusters(rows=3000):
    """Hidden nodes with three children each; one child of each is the next one's parent."""
    rng, nodes, parents = np.random.default_rng(5), {}, []
    for number in range(6):
        table = rng.dirichlet([3] * 3, (3,) * len(parents))
        hidden = f"h{number}"
        nodes[hidden] = {"hidden": True, "states": 3, "parents": parents, "table": nested(table)}
        for child in "abc":
            table = 0.8 * np.eye(3)[rng.permutation(3)] + 0.2 * rng.dirichlet([1] * 3, 3)
            nodes[f"{child}{number}"] = {"states": 3, "parents": [hidden], "table": nested(table)}
        parents = [f"a{number}"]
    truth = network(**nodes)
    bare = network(**{name: node | {"table": None} for name, node in nodes.items()})
    return truth, bare, bl.sample(truth, rows, missing=0.1)


def log_likelihood_of_fit(net, data):
    return bl.fit(net, data, starts=2, max_iter=20).log_likelihood


def test_the_default_fit_reaches_what_em_reaches_from_the_truth():
    truth, bare, data = chain_of_clusters()
    fit = bl.fit(bare, data)
    assert fit.converged
    assert fit.log_likelihood > bl.fit(truth, data, starts=1).log_likelihood - 0.01
    assert fit.log_likelihood == pytest.approx(bl.log_likelihood(fit.network, data).sum())
    assert f"{fit.hits} of {fit.tries} tries reached the best value" in fit.summary()


@pytest.mark.parametrize(
    ("name", "columns", "classes", "best"),
    [
        ("election", 12, 3, -21311.536),
        ("election", 12, 5, -20494.459),
        ("election", 12, 7, -20077.664),
        ("carcinoma", 7, 4, -289.2858),
    ],
)
def test_every_seed_finds_the_best_known_classes(published, name, columns, classes, best):
    data = published(name).iloc[:, :columns]
    net = latent_classes(data.columns, classes)
    assert min(bl.fit(net, data, seed=seed).log_likelihood for seed in range(10)) > best - 1e-3


def test_every_seed_finds_the_best_raters(published):
    data = published("anaesthetists")
    raters = {name: {"parents": ["c"], "states": [1, 2, 3, 4]} for name in data.columns[1:]}
    raters["rater1b"]["same_as"] = raters["rater1c"]["same_as"] = "rater1a"
    net = network(c={"hidden": True, "states": 4}, **raters)
    assert min(bl.fit(net, data, seed=seed).log_likelihood for seed in range(10)) > -189.4054


def test_acceleration_saves_steps(heart, patients):
    slow = bl.fit(heart, patients, starts=1, accelerate=False)
    quick = bl.fit(heart, patients, starts=1)
    assert quick.log_likelihood == pytest.approx(slow.log_likelihood, abs=1e-5)
    assert quick.e_steps * 2 < slow.e_steps


@pytest.mark.parametrize("accelerate", [True, False])
def test_a_crawl_is_not_convergence(accelerate):
    """One row in a thousand is observed, so each plain step closes a thousandth of the gap."""
    net = network(x={"states": 2, "table": [0.5, 0.5]}, y={"states": 1, "parents": ["x"]})
    data = pd.DataFrame({"x": [0, 1, None], "y": 0, "n": [49, 51, 99_900]})
    fit = bl.fit(net, data, "n", starts=1, accelerate=accelerate, tol=1e-10)
    assert fit.converged
    assert fit.network.table("x").iloc[0, 1] == pytest.approx(0.51, abs=3e-4)


def test_a_cell_near_zero_that_wants_to_grow_is_not_left_there(truth, patients):
    declared = truth.to_dict()
    declared["nodes"]["chest_pain"]["table"]["absent"] = [1, 1e-80]
    fit = bl.fit(bl.Network.from_dict(declared), patients, starts=1)
    assert fit.log_likelihood == pytest.approx(bl.fit(truth, patients).log_likelihood, abs=1e-4)


def test_threads_do_not_change_the_fit(monkeypatch):
    _, bare, data = chain_of_clusters(20_000)
    fits = []
    for count in "13":
        monkeypatch.setenv("BNLATENT_THREADS", count)
        fits.append(bl.fit(bare, data))
    assert fits[0].network == fits[1].network


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", ["thread", *multiprocessing.get_all_start_methods()])
def test_fits_in_workers(kind):
    _, bare, data = chain_of_clusters(20_000)
    expected = log_likelihood_of_fit(bare, data)
    if kind == "thread":
        pool = ThreadPoolExecutor(3)
    else:
        pool = ProcessPoolExecutor(2, multiprocessing.get_context(kind))
    with pool:
        assert list(pool.map(log_likelihood_of_fit, [bare] * 3, [data] * 3)) == [expected] * 3


@pytest.mark.parametrize("after", [1, 40, 400])
def test_ctrl_c_gives_the_best_fit_so_far(monkeypatch, after):
    _, bare, data = chain_of_clusters()
    count_iteration = Monitor.count_iteration

    def interrupting(monitor, *step):
        count_iteration(monitor, *step)
        if monitor.steps == after:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setenv("BNLATENT_THREADS", "1")
    monkeypatch.setattr(Monitor, "count_iteration", interrupting)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    fit = bl.fit(bare, data)
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert not fit.converged and "interrupted" in fit.summary()
    assert fit.e_steps < after + 40
    assert fit.log_likelihood == pytest.approx(bl.log_likelihood(fit.network, data).sum())
