"""Hidden states mean what their names, or their tables in other settings, say."""

import numpy as np
import pandas as pd
import pytest
from cases import network
from numpy.testing import assert_allclose

import bnlatent as bl


@pytest.mark.parametrize("guess", [{}, {"table": [0.4, 0.35, 0.25]}, {"prior": [3, 2, 1]}])
@pytest.mark.parametrize("others", [[], ["unsure"]])
def test_states_are_matched_by_name_whatever_their_order(guess, others):
    names, rng = ["cat", "dog", "bird"], np.random.default_rng(0)
    truth = rng.choice(names, 400, p=[0.2, 0.3, 0.5])
    answers = {
        f"r{n}": np.where(rng.random(400) < 0.7, truth, rng.choice(names + others, 400))
        for n in "123"
    }
    net = network(
        truth={"hidden": True, "states": names, **guess}, **{"r{1..3}": {"parents": ["truth"]}}
    )
    fit = bl.fit(net, pd.DataFrame(answers))
    assert (bl.most_likely(fit.network, pd.DataFrame(answers))["truth"] == truth).mean() > 0.85
    assert "report" in fit.summary()


def test_a_crowd_is_labelled_better_than_by_its_majority(published):
    answers, truth = published("crowd_music_answer"), published("crowd_music_truth")
    wide = answers.pivot(index="question", columns="worker", values="answer").add_prefix("w")
    workers = {name: {"parents": ["genre"]} for name in wide}
    fit = bl.fit(network(genre={"hidden": True, "states": 10}, **workers), wide)
    found = bl.most_likely(fit.network, wide)["genre"].astype(int)
    assert (found[truth["question"]].to_numpy() == truth["truth"]).mean() > 0.71


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["categorical", "logit"])
def test_each_country_has_the_same_classes(seed, family):
    profiles = np.array([[0.9, 0.9, 0.1, 0.1, 0.5], [0.1, 0.1, 0.9, 0.9, 0.5]])
    rng = np.random.default_rng(seed)
    country = rng.integers(5, size=4000)
    members = (rng.random(4000) < 0.3 + country / 10).astype(int)
    items = pd.DataFrame(rng.random((4000, 5)) < profiles[members]).add_prefix("q")
    net = network(
        country={"input": True},
        c={"hidden": True, "states": 2, "parents": ["country"], "family": family},
        **{"q{0..4}": {"parents": ["c", "country"]}},
    )
    table = bl.fit(net, items.assign(country=country), seed=seed).network.table("q0")["True"]
    assert table.groupby("c").std().max() < 0.05


def test_rows_that_no_input_selects_are_not_parameters():
    data = pd.DataFrame({"site": ["a", "b"] * 20, "arm": [0, 1] * 20, "y": [0, 0, 1, 1] * 10})
    inputs = {"site": {"input": True, "states": [*"abc"]}, "arm": {"input": True}}
    table = bl.fit(network(**inputs, y={"parents": ["site", "arm"]}), data)
    terms = bl.fit(network(**inputs, y={"parents": ["site"], "family": "logit"}), data)
    for fit in (table, terms):
        assert fit.parameters == 2
        assert_allclose(fit.bic, 2 * np.log(40) + 80 * np.log(2))
        assert "not identified" not in fit.summary()


def test_transitions_that_vary_with_time(published, reference):
    state = {"hidden": True, "states": 2, "parents": ["time"], "previous": ["u"]}
    items = dict.fromkeys(["Y1Fertility", "Y2Employment"], {"parents": ["u"]})  # noqa: RUF024
    panel = pd.read_csv(reference / "data" / "psid.csv.gz")
    fit = bl.fit(network(time={"input": True}, u=state, **items), panel, sequence="id", time="time")
    assert (fit.parameters, fit.log_likelihood) == (17, pytest.approx(-6900.447, abs=2e-3))
