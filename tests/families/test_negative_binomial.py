"""What the family kit leaves out: extreme dispersions, and an independent optimiser."""

import numpy as np
import pandas as pd
import pytest
from cases import network
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bnlatent as bl


def counts(**keys):
    return network(y={"family": "negative-binomial", **keys})


def scipy_logs(values, mean, dispersion):
    return stats.nbinom.logpmf(values, 1 / dispersion, 1 / (1 + mean * dispersion))


@pytest.mark.parametrize("dispersion", [0, 1e-5, 9e-4, 2e-3, 1, 300])
def test_chances_at_any_dispersion(dispersion):
    data = pd.DataFrame({"y": [0, 1, 7, 40, 900]})
    ours = bl.log_likelihood(counts(table={"mean": 30, "dispersion": dispersion}), data)
    theirs = scipy_logs(data.y, 30, dispersion) if dispersion else stats.poisson.logpmf(data.y, 30)
    assert_allclose(ours, theirs, rtol=1e-7)


@pytest.mark.parametrize(("mean", "dispersion"), [(0.3, 5), (4, 0.5), (60, 0.02), (50_000, 0.1)])
def test_the_fit_reaches_scipys_optimum(mean, dispersion):
    data = bl.sample(counts(table={"mean": mean, "dispersion": dispersion}), 2000)
    best = optimize.minimize_scalar(
        lambda log: -scipy_logs(data.y, data.y.mean(), np.exp(log)).sum(), bounds=(-9, 5)
    )
    fit = bl.fit(counts(), data)
    assert fit.converged and fit.log_likelihood == pytest.approx(-best.fun, abs=1e-4)
    assert_allclose(fit.network.table("y").iloc[0], [data.y.mean(), np.exp(best.x)], rtol=2e-3)


@pytest.mark.parametrize("values", [[3, 4, 5, 4] * 50, [0] * 30])
def test_counts_that_vary_too_little_give_the_poisson(values):
    data = pd.DataFrame({"y": values})
    fit = bl.fit(counts(), data)
    expected = stats.poisson.logpmf(values, np.mean(values)).sum()
    assert fit.converged and fit.log_likelihood == pytest.approx(expected, abs=1e-4)


def test_a_dispersion_can_leave_zero_in_a_later_fit_and_in_a_bootstrap():
    data = pd.DataFrame({"y": np.random.default_rng(0).poisson(5, 300)})
    fit, other = bl.fit(counts(), data), data.sample(frac=1, replace=True, random_state=3)
    assert fit.network.table("y").dispersion.item() < 1e-5
    fresh = bl.fit(counts(), other).log_likelihood
    assert bl.fit(fit.network, other).log_likelihood == pytest.approx(fresh, abs=1e-4)
    assert bl.bootstrap(fit, 100).intervals().upper.iloc[1] > 0.002


def test_a_bootstrap_draws_the_prior_too():
    net = counts(table={"mean": 10, "dispersion": 0.5}, confidence=1000)
    fit = bl.fit(net, bl.sample(net, 100))
    assert_allclose(bl.bootstrap(fit, 200).standard_errors("y"), fit.standard_errors("y"), rtol=0.2)


@pytest.mark.parametrize(
    ("family", "table"), [("poisson", 0), ("negative-binomial", {"mean": 0, "dispersion": 1})]
)
def test_a_mean_of_zero_moves_where_rows_contradict_it(family, table):
    fit = bl.fit(network(y={"family": family, "table": table}), pd.DataFrame({"y": [0, 1, 5]}))
    assert fit.network.table("y")["mean"].item() == pytest.approx(2)
    assert fit.findings[0].kind.name == "MOVED_ZEROS"
