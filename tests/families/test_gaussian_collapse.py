"""States that shrink onto a point: avoided where they are chance, and kept where they are real."""

import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network
from numpy.testing import assert_allclose

import bnlatent as bl


def mixture(states, **keys):
    return latent_classes(["x"], states, family="gaussian", **keys)


def never_falls(fit):
    return all(np.diff(history).min(initial=0) > -1e-5 for history in fit.histories)


@pytest.mark.parametrize("rest", ["far", "near", "skewed", "rounded"])
def test_readings_of_exactly_zero_get_their_own_state(rest):
    rng = np.random.default_rng(0)
    others = {
        "far": rng.normal(100, 10, 300),
        "near": rng.normal(1, 1, 300),
        "skewed": rng.lognormal(0, 1, 300),
        "rounded": rng.normal(30, 6, 300).round(),
    }[rest]
    data = pd.DataFrame({"x": np.r_[np.zeros(300), others]})
    fit = bl.fit(mixture(2), data)
    assert_allclose(fit.network.table("x")["mean"], [0, others.mean()], atol=0.01)
    assert fit.collapsed and np.isnan([fit.aic, fit.bic]).all() and never_falls(fit)
    assert np.isfinite(bl.fit(mixture(2, min={"variance": 0.05}), data).bic)


@pytest.mark.parametrize("far", [1e3, 1e12])
def test_a_far_value_leaves_the_other_states_as_they_are(far):
    rng = np.random.default_rng(0)
    groups = [rng.normal(0, 1, 1500), rng.normal(9, 0.5, 1500), np.array([far])]
    table = bl.fit(mixture(3), pd.DataFrame({"x": np.concatenate(groups)})).network.table("x")
    assert_allclose(table, [[each.mean(), each.var()] for each in groups], atol=0.01)


def test_values_of_two_significant_figures():
    rng = np.random.default_rng(0)
    values = np.array(
        [float(f"{each:.2g}") for each in (*rng.normal(1, 0.1, 100), *rng.normal(500, 50, 900))]
    )
    fit = bl.fit(mixture(2), pd.DataFrame({"x": values}))
    assert_allclose(fit.network.table("x")["variance"], [values[:100].var(), values[100:].var()])


def test_no_rounded_value_is_more_than_certain():
    data = pd.DataFrame({"x": np.repeat([1.0, 1.5, 2, 2.5, 3], [5, 10, 200, 10, 5])})
    fit = bl.fit(mixture(3), data)
    assert np.exp(bl.log_likelihood(fit.network, data)).max() * 0.5 <= 1


def test_a_column_that_repeats_another():
    a = np.random.default_rng(0).normal(size=300)
    fit = bl.fit(mixture(2, columns=["a", "b"]), pd.DataFrame({"a": a, "b": 2 * a + 1}))
    assert fit.collapsed and never_falls(fit)


def test_observed_groups_keep_their_own_variances_however_coarse_the_values():
    data = pd.DataFrame(
        {"g": np.repeat([0, 1], 100), "x": np.r_[[5] * 97, 4, 6, 6, np.arange(100)]}
    )
    fit = bl.fit(network(g={}, x={"family": "gaussian", "parents": ["g"]}), data)
    assert_allclose(fit.network.table("x")["variance"], data.groupby("g")["x"].var(ddof=0))
    assert not fit.collapsed


def test_a_collapsed_model_is_never_named_best(run, published):
    data = published("pisa474")
    bl.save(mixture(2, columns=list(data), covariance="diagonal"), "n.yaml")
    data.to_csv("d.csv", index=False)
    shown = run("select", "n.yaml", "d.csv", "--states", "1-5", "--folds", 0, "-o", "t.csv").stdout
    table = pd.read_csv("t.csv", index_col="states")
    assert table["bic"].isna().tolist() == table["notes"].fillna("").str.contains("coll").tolist()
    assert table["log_likelihood"][:4].is_monotonic_increasing
    assert "lowest with 3 states" in shown


def test_dependence_between_the_columns_of_one_node():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 3)) + rng.choice([0, 4], (600, 1)), columns=[*"abd"])
    net = mixture(2, columns=[*"abd"], covariance="diagonal")
    assert bl.residuals(bl.fit(net, data))["adjusted_p_value"].min() > 0.05
    worst = bl.residuals(bl.fit(net, data.assign(d=data.d + data.a / 2))).iloc[0]
    assert (worst["a"], worst["b"]) == ("a", "d") and worst["p_value"] < 1e-6


@pytest.mark.parametrize("keys", [{"min": 0.05}, {"max": {0: 9}}, {"fixed": {"_": 1}}])
def test_one_number_does_not_say_whether_it_is_for_the_mean(keys):
    with pytest.raises(bl.BnlatentError, match="variance: 0"):
        bl.fit(mixture(2, **keys), pd.DataFrame({"x": [1.0, 2, 5]}))
