"""A user's zeros stay, a fit makes none, and bounds are named."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from cases import network, random_case
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bnlatent as bl
from bnlatent.support.handles import opened


def stages(back=0.0, **keys):
    table = {0: [0.7, 0.3, 0], 1: [back, 0.7 - back, 0.3], 2: [0, back, 1 - back]}
    signs = {0: [0.8, 0.1, 0.1], 1: [0.1, 0.8, 0.1], 2: [0.1, 0.1, 0.8]}
    chain = {"hidden": True, "states": 3, "previous": ["h"], "initial": [1, 0, 0], "table": table}
    return network(h=chain | keys, y={"states": 3, "parents": ["h"], "table": signs})


VISITS = bl.sample(stages(back=0.2), 150, steps=8)


@pytest.mark.parametrize("options", [{}, {"starts": 3}, {"partitions": 2}])
def test_given_zeros_stay_and_are_named(options):
    data = dd.from_pandas(VISITS, 2) if options.pop("partitions", 0) else VISITS
    fit = bl.fit(stages(), data, sequence="sequence", **options)
    assert ((fit.network.table("h") == 0) == (stages().table("h") == 0)).all(axis=None)
    assert "held 6 zeros" in fit.summary()
    assert "fixed" not in fit.network.to_dict()["nodes"]["h"]


def test_held_zeros_are_no_estimates_in_errors_or_draws():
    fit = bl.fit(stages(), VISITS, sequence="sequence")
    is_zero = (stages().table("h") == 0).to_numpy()
    assert not fit.standard_errors("h").to_numpy()[is_zero].any()
    assert not any(
        opened(each).values("h")[is_zero].any() for each in bl.bootstrap(fit, 3).networks
    )


def test_a_prior_moves_a_zero():
    assert (
        bl.fit(stages(), VISITS, sequence="sequence", prior=1).network.table("h").iloc[1, 0] > 0.1
    )


def test_only_the_zeros_that_rows_need_are_moved():
    rows = {0: [0.5, 0.5, 0], 1: [0, 1, 0]}
    net = network(
        h={"hidden": True, "states": 2, "table": [0.5, 0.5]},
        y={"states": 3, "parents": ["h"], "table": rows},
    )
    table = bl.fit(net, pd.DataFrame({"y": [0, 0, 0, 1, 2]})).network.table("y")
    assert table.iloc[1, 0] == 0 and table["2"].max() > 0.1


@given(st.integers(0, 2**31))
def test_a_fit_writes_no_zero(seed):
    net, data, _ = random_case(seed)
    fitted = bl.fit(net, data[:6], starts=1).network
    assert all(opened(fitted).values(name).min() > 0 for name in opened(fitted).ties)


def test_a_later_fit_is_not_frozen():
    net = network(x={"states": 2}, n={"family": "poisson"})
    first = bl.fit(net, pd.DataFrame({"x": [0, 0], "n": [0, 0]})).network
    later = pd.DataFrame({"x": [0, 1], "n": [2, 4]})
    assert np.isfinite(bl.log_likelihood(first, later)).all()
    again = bl.fit(first, later, starts=1)
    assert_allclose(
        [opened(again.network).values("x")[0, 1], opened(again.network).values("n")[0, 0]], [0.5, 3]
    )
    assert not again.findings


def test_estimates_at_a_bound_are_named():
    net = network(x={"states": 2, "min": [0.1, "_"]}, n={"family": "poisson", "max": 2})
    [finding] = bl.fit(net, pd.DataFrame({"x": [0, 1, 1], "n": [2, 4, 4]})).findings
    assert "bound" in finding and "n: mean" in finding and "x:" not in finding


def test_initially_is_for_the_first_table_alone(tmp_path):
    net = stages(
        0.2, initial=[0.5, 0.3, 0.2], initially={"fixed": ["_", "_", 0.2], "max": [0.7, 1, 1]}
    )
    fitted = bl.fit(net, VISITS, sequence="sequence").network
    assert_allclose(fitted.table("h", initial=True).iloc[0], [0.7, 0.1, 0.2], atol=1e-6)
    assert bl.count(net).total == bl.count(stages()).total - 1
    bl.save(fitted, tmp_path / "n.yaml")
    assert bl.load(tmp_path / "n.yaml") == fitted
    assert bl.count(stages(fixed=True, initially={"fixed": False})).total == 2 + 6
    with pytest.raises(bl.BnlatentError, match="previous"):
        network(x={"states": 2, "initially": {"prior": 1}})


def test_an_underscore_stands_for_every_state_of_a_parent():
    fixed = {"_": {1: [0.2, 0.8]}, 2: {"_": [0.5, 0.5]}}
    net = network(
        a={"states": 3}, b={"states": 2}, y={"states": 2, "parents": [*"ab"], "fixed": fixed}
    )
    data = pd.DataFrame({"a": [0, 1], "b": [0, 0], "y": [0, 1]})
    assert_allclose(
        bl.fit(net, data).network.table("y")["1"], [0, 0.8, 1, 0.8, 0.5, 0.5], atol=1e-9
    )


@given(st.integers(0, 2**31))
def test_imputed_rows_are_possible(seed):
    net, data, _ = random_case(seed, zeros=True)
    assert np.isfinite(bl.log_likelihood(net, bl.impute(net, data))).all()


def test_imputed_sequences_and_counts_are_possible():
    cycle = {0: [0, 0.5, 0.5], 1: [1, 0, 0], 2: [1, 0, 0]}
    net = network(
        x={"states": 3, "previous": ["x"], "initial": [0.4, 0.3, 0.3], "table": cycle},
        k={"family": "binomial", "trials": 8, "parents": ["x"], "table": {0: 0, 1: 1, 2: 1}},
    )
    filled = bl.impute(net, pd.DataFrame({"x": [None] * 4, "k": np.nan}), True)
    assert np.isfinite(bl.log_likelihood(net, filled, True)).all()


@pytest.mark.parametrize("method", ["variational", "gibbs"])
def test_an_approximate_fit_moves_only_the_zeros_that_rows_contradict(method):
    child = {"states": 3, "parents": ["h"], "table": {0: [0.9, 0.1, 0], 1: [0.2, 0.8, 0]}}
    net = network(h={"hidden": True, "states": 2, "table": [0.5, 0.5]}, a=child, b=child)
    data = bl.sample(net, 200).astype(int)
    data.loc[0, "a"] = 2
    fit = bl.fit(net, data, method=method)
    assert fit.network.table("a")["2"].any() and not fit.network.table("b")["2"].any()
    assert [each.kind.name for each in fit.findings if "'a'" in each] == ["MOVED_ZEROS"]
