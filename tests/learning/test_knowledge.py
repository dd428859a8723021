import numpy as np
import pandas as pd
import pytest
from cases import network, random_case, textbook
from enumeration import Enumeration
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bnlatent as bl


def changed(net, **changes):
    nodes = net.to_dict()["nodes"]
    return network(**{name: node | changes.get(name, {}) for name, node in nodes.items()})


@given(st.integers(0, 10**6))
def test_the_m_step_is_the_constrained_maximum(seed):
    rng = np.random.default_rng(seed)
    inside, counts = (
        rng.dirichlet([2] * 5),
        rng.integers(0, 30, 5) * (rng.random(5) < 0.8) + np.eye(5)[0],
    )
    lower = inside * rng.choice([0, 0.7, 1], 5)
    upper = np.minimum(inside * rng.choice([1, 1.2, 50], 5), 1)
    net = network(x={"states": 5, "min": lower, "max": upper})
    ours = (
        textbook(net, pd.DataFrame({"x": range(5)}), 1, weights=counts).network.table("x").iloc[0]
    )
    assert (
        ours.sum() == pytest.approx(1)
        and (lower - 1e-12 <= ours).all()
        and (ours <= upper + 1e-12).all()
    )

    def loss(row):
        return -counts @ np.log(row + 1e-300)

    total = optimize.LinearConstraint(np.ones(5), 1, 1)
    peer = optimize.minimize(
        loss, inside, method="SLSQP", bounds=optimize.Bounds(lower, upper), constraints=total
    )
    assert loss(ours) <= peer.fun + 1e-4


@given(st.integers(0, 10**6))
def test_a_step_with_a_prior_equals_enumeration(seed):
    net, data, weights = random_case(seed)
    fit = textbook(net, data, 1, weights=weights, prior=0.7)
    for name, counts in Enumeration(net).counts(data, weights).items():
        expected = (counts + 0.7) / (counts + 0.7).sum(axis=-1, keepdims=True)
        assert_allclose(fit.network.table(name), expected.reshape(-1, counts.shape[-1]), atol=1e-9)


@pytest.mark.parametrize("accelerate", [False, True])
def test_bounds_hold_and_the_objective_climbs(heart, patients, accelerate):
    net = changed(
        heart,
        chest_pain={"fixed": {"absent": [0.95, "_"]}},
        fatigue={"max": {"present": ["_", 0.7]}, "min": 0.05},
        breathlessness={"prior": {"present": [30, 30]}},
    )
    fit = bl.fit(net, patients, accelerate=accelerate, starts=3)
    assert fit.converged and np.diff(fit.history).min() > -1e-9
    assert fit.network.table("chest_pain").loc["absent", "no"] == 0.95
    assert fit.network.table("fatigue").loc["present", "yes"] == 0.7
    assert fit.parameters == 16 and "objective" in fit.summary()
    assert fit.log_likelihood == pytest.approx(bl.log_likelihood(fit.network, patients).sum())


@pytest.mark.parametrize(
    "keys",
    [
        {"min": {"absent": ["_", 0.5]}},
        {"prior": {"absent": [1, 9]}},
        {"fixed": {"absent": [0.15, 0.85]}},
    ],
)
def test_knowledge_decides_what_states_mean(heart, patients, keys):
    for seed in range(3):
        fit = bl.fit(changed(heart, fatigue=keys), patients, seed=seed)
        assert fit.network.table("chest_pain").loc["absent", "yes"] > 0.7


def test_confidence_stays_with_the_experts_table(tmp_path):
    net, data = (
        network(x={"states": 2, "table": [0.9, 0.1], "confidence": 10}),
        pd.DataFrame({"x": [1] * 10}),
    )
    bl.save(bl.fit(net, data).network, tmp_path / "once.yaml")
    assert_allclose(
        bl.fit(bl.load(tmp_path / "once.yaml"), data).network.table("x"), [[0.45, 0.55]]
    )


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ({"family": "poisson", "table": 10, "confidence": 4}, [6.5]),
        ({"family": "poisson", "max": 2}, [2]),
        ({"family": "binomial", "trials": 10, "prior": [2, 8]}, [0.6, 0.4]),
        ({"family": "binomial", "trials": 10, "min": 0.5}, [0.5, 0.5]),
        ({"family": "gaussian", "fixed": {"mean": 0}}, [0, 12.5]),
        ({"family": "gaussian", "min": {"variance": 9}}, [3, 9]),
        ({"family": "gaussian", "table": [5, 1.5], "confidence": 4}, [4, 3.5]),
    ],
)
def test_knowledge_of_numeric_nodes(node, expected):
    fit = bl.fit(network(x=node), pd.DataFrame({"x": [1, 2, 3, 6]}))
    assert_allclose(fit.network.table("x").iloc[0], expected)


def test_fixed_cells_leave_the_count():
    def parameters(fixed):
        return bl.count(network(x={"states": 4, "fixed": fixed})).total

    rows = [["_", "_", "_", 0], ["_", 0.2, 0.3, "_"], ["_", 0.2, 0.3, 0.1], ["_", "_", 0.5, 0.5]]
    assert list(map(parameters, rows)) == [2, 1, 0, 0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"min": [0.6, 0.6]}, "`min`.*more than 1"),
        ({"max": 0.3}, "`max`.*summing to 1"),
        ({"fixed": [0.2, "_"], "min": [0.3, "_"]}, "`fixed` and `min`.*contradict"),
        ({"fixed": [0.2, 0.2]}, "`fixed`.*summing to 1"),
        ({"fixed": True}, "needs a `table`"),
        ({"confidence": 5}, "needs a `table`"),
        ({"prior": -1}, "negative"),
        ({"fixed": [1, 0]}, "row 1 is impossible: the `fixed`.*'x'"),
    ],
)
def test_contradictions_are_named(keys, message):
    with pytest.raises(bl.BnlatentError, match=message):
        bl.fit(network(x={"states": 2, **keys}), pd.DataFrame({"x": [0, 1]}))


def test_surface_equals_the_likelihood_written_out():
    net = bl.example("gaussian-mixture")
    data, means, variances = bl.sample(net, 50), np.array([-3.0, 0, 1]), np.array([-1, 0.5, 2])
    heights = bl.surface(
        net, data, ("x", "left", "mean"), ("x", "right", "variance"), means, variances
    )
    x = data.x.to_numpy()[:, None, None]
    mixed = stats.norm.pdf(x, means[:, None]) + stats.norm.pdf(x, 2, np.sqrt(variances[1:]))
    assert_allclose(heights.iloc[:, 1:], np.log(mixed / 2).sum(axis=0))
    assert heights[-1].isna().all()


@given(st.integers(0, 10**6))
def test_elbo_equals_enumeration(seed):
    net, data, _ = random_case(seed)
    oracle, rng = Enumeration(net), np.random.default_rng(seed)
    q = {name: rng.dirichlet(np.ones(len(net.states(name))), len(data)) for name in net.hidden}
    expected = np.zeros(len(data))
    for states in np.ndindex(*(each.shape[1] for each in q.values())):
        setting = dict(zip(q, states, strict=True))
        chance = np.prod([q[name][:, state] for name, state in setting.items()], axis=0)
        expected += chance * (oracle.log_likelihoods(data.assign(**setting)) - np.log(chance))
    result = bl.elbo(net, data, q)
    assert_allclose(result.elbo, expected, atol=1e-9)
    assert_allclose(result.elbo + result.kl, oracle.log_likelihoods(data), atol=1e-9)


def test_the_posterior_makes_the_bound_tight(truth, patients):
    q = bl.posterior(truth, patients, "condition")
    assert_allclose(bl.elbo(truth, patients, q[["present", "absent"]]).kl, 0, atol=1e-9)
