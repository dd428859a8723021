import io

import numpy as np
import pandas as pd
import pytest
from cases import nested, network, random_case, textbook
from enumeration import Enumeration
from family_kit import CASES
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bnlatent as bl
from bnlatent.support.handles import opened

STEPS = 3


def random_dynamic(seed):
    """Two coupled hidden chains and two observed nodes, with some arcs drawn at random."""
    rng = np.random.default_rng(seed)
    sizes, nodes = {"a": 2, "b": int(rng.integers(2, 4)), "x": 2, "y": 2}, {}
    for name in sizes:
        parents = [each for each in nodes if rng.random() < 0.6]
        previous = [each for each in sizes if rng.random() < 0.25 or {name, each} <= {"a", "b"}]
        node = {
            "states": sizes[name],
            "hidden": name in "ab",
            "parents": parents,
            "previous": previous,
        }
        for key, above in {"initial": parents, "table": parents + previous}.items():
            node[key] = nested(rng.dirichlet(np.ones(sizes[name]), [sizes[each] for each in above]))
        nodes[name] = node if previous else node | {"initial": None}
    data = bl.sample(network(**nodes), 8, seed=seed, steps=STEPS, missing=rng.choice([0, 0.3]))
    data.loc[0, ["x", "y"]] = "0"
    return nodes, data


def unrolled(nodes):
    static = {}
    for step in range(STEPS):
        for name, node in nodes.items():
            parents = [f"{each}{step}" for each in node["parents"]]
            parents += [f"{each}{step - 1}" for each in node["previous"] if step]
            owner = min(step, 1) if node["previous"] else 0
            table = {"table": node["table" if step or not node["previous"] else "initial"]}
            own = table if owner == step else {"same_as": f"{name}{owner}"}
            static[f"{name}{step}"] = {
                "states": node["states"],
                "hidden": node["hidden"],
                "parents": parents,
                **own,
            }
    return network(**static)


def wide(data):
    frame = data.astype(float).pivot(index="sequence", columns="time")
    return frame.set_axis([f"{name}{step:.0f}" for name, step in frame.columns], axis=1)


@given(st.integers(0, 10**6))
def test_a_dynamic_network_equals_its_unrolled_twin(seed):
    nodes, data = random_dynamic(seed)
    net, oracle, rows = network(**nodes), Enumeration(unrolled(nodes)), wide(data)
    shuffled, keys = data.sample(frac=1, random_state=0), {"sequence": "sequence", "time": "time"}
    assert_allclose(
        bl.log_likelihood(net, shuffled, **keys).sort_index(),
        oracle.log_likelihoods(rows),
        atol=1e-9,
    )
    for name in "ax":
        smoothed = bl.posterior(net, shuffled, name, **keys).sort_index()
        filtered = bl.posterior(net, shuffled, name, filtered=True, **keys).sort_index()
        for step in range(STEPS):
            so_far = rows[[column for column in rows if int(column[1]) <= step]]
            assert_allclose(
                smoothed[step::STEPS], oracle.posterior(rows, f"{name}{step}"), atol=1e-9
            )
            assert_allclose(
                filtered[step::STEPS], oracle.posterior(so_far, f"{name}{step}"), atol=1e-9
            )
    ahead = bl.forecast(net, data[data.time == 0], "y", 2, **keys)
    assert_allclose(ahead[1::2], oracle.posterior(rows[["x0", "y0"]], "y2"), atol=1e-9)
    weights = np.arange(1.0, 9)
    fitted, step = (
        textbook(net, data, 1, weights=weights.repeat(STEPS), **keys).network,
        oracle.step(rows, weights),
    )
    for name in nodes:
        assert_allclose(fitted.table(name, initial=True), step[f"{name}0"], atol=1e-9)
        assert_allclose(fitted.table(name), step.get(f"{name}1", step[f"{name}0"]), atol=1e-9)


@given(st.integers(0, 10**6))
def test_most_likely_is_the_joint_maximum_of_a_static_network(seed):
    net, data, _ = random_case(seed, zeros=True)
    oracle, nodes = Enumeration(net), net.hidden or ["n1"]
    best = bl.most_likely(net, data, nodes=nodes).astype(int)
    by_setting = (
        pd.DataFrame(oracle.weights(data).T).groupby([oracle.states[n] for n in nodes]).sum()
    )
    assert_allclose(np.exp(oracle.log_likelihoods(data.assign(**best))), by_setting.max())


def test_samples_follow_the_unrolled_twin():
    nodes, _ = random_dynamic(4)
    rows = wide(bl.sample(network(**nodes), 60_000, steps=STEPS, keep_hidden=True))
    twin = unrolled(nodes)
    counted = bl.fit(twin, rows, observed=twin.hidden).network
    for name in ("a0", "b1", "x1", "y2"):
        assert (counted.table(name) - twin.table(name)).abs().mean().mean() < 0.01


@pytest.mark.parametrize("kind", ["categorical", "gaussian", "poisson"])
def test_equals_hmmlearn(kind):
    from hmmlearn import hmm

    rng, lengths = np.random.default_rng(0), [40, 1, 75]
    initial, transitions = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), 3)
    peer, keys, table = {
        "categorical": (hmm.CategoricalHMM(3), {"states": 4}, rng.dirichlet(np.ones(4), 3)),
        "gaussian": (hmm.GaussianHMM(3, covars_prior=0), {}, rng.uniform(0.5, 4, (3, 2))),
        "poisson": (hmm.PoissonHMM(3), {}, rng.uniform(1, 9, (3, 1))),
    }[kind]
    net = network(
        h={
            "hidden": True,
            "states": 3,
            "previous": ["h"],
            "initial": initial,
            "table": nested(transitions),
        },
        x={"family": kind, "parents": ["h"], "table": nested(table), **keys},
    )
    data = bl.sample(net, sum(lengths)).assign(id=np.repeat(list("cab"), lengths))
    values = data[["x"]].to_numpy(float if kind == "gaussian" else int)
    peer.set_params(n_iter=1, init_params="")
    peer.startprob_, peer.transmat_, peer.n_features = initial, transitions, 4 if keys else 1
    peer.emissionprob_ = peer.lambdas_ = table
    if kind == "gaussian":
        peer.means_, peer.covars_ = table[:, :1], table[:, 1:]
    assert bl.log_likelihood(net, data, "id").sum() == pytest.approx(peer.score(values, lengths))
    assert_allclose(
        bl.posterior(net, data, "h", "id"), peer.predict_proba(values, lengths), atol=1e-9
    )
    path, (best, theirs) = bl.most_likely(net, data, "id").h, peer.decode(values, lengths)
    score = bl.log_likelihood(net, data.assign(h=path), "id", observed=["h"]).sum()
    assert score == pytest.approx(best, abs=1e-9)
    assert kind != "gaussian" or path.astype(int).tolist() == theirs.tolist()  # others have ties
    fit = textbook(net, data, 1, sequence="id")
    peer.fit(values, lengths)
    assert_allclose(fit.network.table("h"), peer.transmat_, atol=1e-9)
    assert fit.log_likelihood == pytest.approx(peer.score(values, lengths), abs=1e-8)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_family_may_depend_on_the_step_before(case):
    """After a first step, y depends on the g before it as it does on g in the static case."""
    if (
        "age" in case.node.get("parents", ())
        or not opened(case.network())["y"].family.rows_are_settings
    ):
        declared = case.network(tables=False).to_dict()["nodes"]
        declared["y"] |= {
            "parents": [p for p in declared["y"]["parents"] if p != "g"],
            "previous": ["g", "y"],
        }
        fit = bl.fit(network(**declared), case.data(300), sequence=True, starts=1)
        drawn = bl.sample(fit.network, inputs=case.data(3000))
        again = bl.fit(fit.network, drawn, sequence=True, starts=1, max_iter=30)
        assert 0 < again.log_likelihood - again.history[0] < 40
        return
    static, data = case.network(), case.data(60)
    declared = static.to_dict()["nodes"]
    table = declared["y"]["table"]
    declared["y"] |= {
        "parents": ["h"],
        "previous": ["g"],
        "initial": {h: table[h]["0"] for h in table},
    }
    steps = pd.concat([data[["g", "age"]], data.assign(g=np.nan)]).rename_axis("id").reset_index()
    assert_allclose(
        bl.log_likelihood(network(**declared), steps, "id"),
        bl.log_likelihood(static, data),
        atol=1e-9,
    )
    columns = list(opened(static)["y"].columns)
    assert_allclose(
        bl.impute(network(**declared), steps, "id")[columns][60:].astype(float),
        bl.impute(static, data)[columns].astype(float),
    )


def test_a_skipped_time_is_a_step():
    net = bl.example("poisson-hmm")
    data = pd.DataFrame({"t": [1, 2, 3, 4, 5], "count": [30, None, None, 12, 14]})
    expected = bl.posterior(net, data, "regime", True)
    assert_allclose(
        bl.posterior(net, data.dropna()[::-1], "regime", True, "t"), expected.loc[[4, 3, 0]]
    )
    dated = data.dropna().assign(t=["2024-03-01", "2024-01-05", "2024-02-01"])
    assert_allclose(
        bl.log_likelihood(net, dated, True, "t"), bl.log_likelihood(net, dated.loc[[3, 4, 0]], True)
    )


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {}, "sequence="),
        ({"t": [1, 1]}, {"sequence": True, "time": "t"}, "row 1.*repeats the time of row 0"),
        ({"t": [1, 1e12]}, {"sequence": True, "time": "t", "step": 1}, "empty steps"),
        ({"t": ["pre", "post"]}, {"sequence": True, "time": "t"}, "'pre' is no time"),
        ({"id": ["a", None]}, {"sequence": "id"}, "row 1.*id"),
        ({"w": [1, 2]}, {"sequence": True, "weights": "w"}, "weights differ"),
    ],
)
def test_bad_sequences(columns, options, message):
    with pytest.raises(bl.BnlatentError, match=message):
        bl.fit(bl.example("poisson-hmm"), pd.DataFrame({"count": [3, 4], **columns}), **options)


def test_a_skipped_step_needs_its_inputs():
    net = network(dose={"input": True}, x={"states": 2, "parents": ["dose"], "previous": ["x"]})
    data = pd.DataFrame({"t": [1, 3, 4], "dose": [1, 1, 1], "x": [0, 1, 1]})
    assert bl.fit(net, data, sequence=True, time="t").n == 3
    with pytest.raises(bl.BnlatentError, match=r"step after row 0.*'dose'"):
        bl.fit(net, data.assign(dose=[1, 2, 2]), sequence=True, time="t")


def test_the_impossible_step_is_named():
    declared = bl.example("knowledge-tracing").to_dict()["nodes"]
    declared["correct"] |= {"table": {"no": [1, 0], "yes": [0, 1]}}
    with pytest.raises(bl.BnlatentError, match=r"row 3 is impossible.*correct=0"):
        bl.posterior(
            network(**declared), pd.DataFrame({"correct": [0, 1, 1, 0, 1, 1]}), "knows", True
        )


def test_a_million_steps_do_not_underflow():
    net = bl.example("poisson-hmm")
    data = bl.sample(net, 1_000_000)
    fit = textbook(net, data, 1, sequence=True)
    assert fit.history[0] == pytest.approx(bl.log_likelihood(net, data, True).sum(), rel=1e-9)
    assert_allclose(fit.network.table("regime"), net.table("regime"), atol=0.002)


@pytest.mark.parametrize(("states", "expected"), [(2, -341.8787), (3, -328.5275)])
def test_earthquakes(published, states, expected):
    net = network(
        h={"hidden": True, "states": states, "previous": ["h"]},
        count={"family": "poisson", "parents": ["h"]},
    )
    for seed in range(5):
        fit = bl.fit(net, published("earthquakes"), sequence=True, time="year", seed=seed)
        assert fit.log_likelihood == pytest.approx(expected, abs=1e-4)
    assert fit.parameters == states**2 + states - 1
    if states == 3:
        assert_allclose(fit.network.table("count")["mean"], [13.134, 19.713, 29.710], atol=1e-3)


def test_commands(run):
    run("sample", "knowledge-tracing", 200, "--steps", 8, "-o", "data.csv")
    keys = ["data.csv", "--sequence", "sequence", "--time", "time"]
    assert run("fit", "knowledge-tracing", *keys, "-o", "out.yaml").exit_code == 0
    printed = pd.read_csv(io.StringIO(run("predict", "out.yaml", *keys, "--most-likely").stdout))
    expected = bl.most_likely(bl.load("out.yaml"), printed, "sequence").knows
    assert printed.knows_predicted.tolist() == expected.tolist()
    assert len(run("predict", "out.yaml", *keys, "--forecast", 2).stdout.splitlines()) == 401
    assert "cv_log" in run("compare", "knowledge-tracing", "out.yaml", *keys, "--starts", 1).stdout
