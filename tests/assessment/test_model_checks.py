"""select, goodness of fit, residuals and diff."""

import json

import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network
from family_kit import CASES
from numpy.testing import assert_allclose
from scipy import stats

import bnlatent as bl

SYMPTOMS = ["chest_pain", "breathlessness", "fatigue"]


def items(**changes):
    item = {"states": 2, "parents": ["c"], "table": {0: [0.85, 0.15], 1: [0.2, 0.8]}}
    nodes = {"c": {"hidden": True, "states": 2, "table": [0.5, 0.5]}}
    return network(**nodes | dict.fromkeys("vwxyz", item) | changes)


def test_carcinoma(published):
    data, net = published("carcinoma"), latent_classes("ABCDEFG", 3)
    found = bl.goodness_of_fit(bl.fit(net, data))
    assert_allclose([found.g_squared, found.x_squared], [15.2617, 20.5034], atol=1e-3)
    assert found.p_value is None
    assert "not chi-square" in found.notes[0]
    table = bl.select(net, data, "c", range(2, 5))
    assert_allclose(table["log_likelihood"], [-317.2568, -293.705, -289.2858], atol=1e-3)
    assert table.loc[3, "adjusted_bic"] == pytest.approx(2 * 293.705 + 23 * np.log(5), abs=1e-2)


def test_select_finds_two_classes():
    data = bl.sample(items(), 1000, missing=0.1)
    table = bl.select(items(), data, "c", range(1, 4), bootstrap=19)
    assert table["bic"].idxmin() == 2
    assert table["lr_p_value"].tolist()[1] == 0.05 < table["lr_p_value"].tolist()[2]
    chances = bl.posterior(bl.fit(items(), data).network, data, "c")
    assert table.loc[2, "entropy"] == pytest.approx(
        1 - stats.entropy(chances.T, base=2).mean(), 1e-4
    )
    assert table.loc[2, "smallest_class"] == pytest.approx(chances.mean().min(), 1e-4)


def test_select_flags_spare_states():
    table = bl.select(
        latent_classes(["y"], 2, family="poisson"), pd.DataFrame({"y": [2, 3] * 50}), "c", [1, 2]
    )
    assert table["notes"].tolist() == ["", "duplicate states"]


def test_two_independent_nodes_give_the_textbook_test(truth):
    data = bl.sample(truth, 400)
    found = bl.goodness_of_fit(bl.fit(network(smoking={}, fatigue={}), data))
    counts = pd.crosstab(data["smoking"], data["fatigue"])
    pearson, ratio = (stats.chi2_contingency(counts, False, each) for each in (1, 0))
    assert_allclose([found.x_squared, found.g_squared], [pearson.statistic, ratio.statistic])
    assert (found.degrees_of_freedom, found.p_value) == (1, pytest.approx(ratio.pvalue))
    assert_allclose(found.patterns["expected"].unstack(), pearson.expected_freq)


def test_with_blanks_g_squared_is_against_the_full_table(patients):
    apart, joined = (
        network(smoking={}, fatigue={}),
        network(smoking={}, fatigue={"parents": ["smoking"]}),
    )
    fit = bl.fit(apart, patients)
    found = bl.goodness_of_fit(fit)
    gain = bl.fit(joined, patients).log_likelihood - fit.log_likelihood
    assert (found.g_squared, found.x_squared) == (pytest.approx(2 * gain), None)


def test_measurements_have_no_table():
    net = bl.example("gaussian-mixture")
    found = bl.goodness_of_fit(bl.fit(net, bl.sample(net, 200)))
    assert found.g_squared is None
    assert "'x' holds measurements" in found.notes[0]


def test_a_planted_arc_comes_first_and_a_true_model_passes():
    table = {0: {0: [0.92, 0.08], 1: [0.6, 0.4]}, 1: {0: [0.45, 0.55], 1: [0.1, 0.9]}}
    planted = items(z={"states": 2, "parents": ["c", "w"], "table": table})
    data = bl.sample(planted, 20_000, missing=0.1)
    assert bl.residuals(bl.fit(items(), data), draws=60).loc[0, "remedy"] == "add w → z"
    mended = bl.residuals(bl.fit(planted, data), draws=60)
    assert len(mended) == 9
    assert mended["adjusted_p_value"].min() > 0.05
    assert 0.2 < mended["residual"].mean() < 2.5


def test_the_residual_of_independent_nodes_is_pearsons(truth):
    data = bl.sample(truth, 300, seed=3)
    found = bl.residuals(bl.fit(network(smoking={}, poor_diet={}), data), draws=500)
    expected = stats.chi2_contingency(pd.crosstab(data["smoking"], data["poor_diet"]), False)
    assert found.loc[0, "p_value"] == pytest.approx(expected.pvalue, abs=0.06)


@pytest.mark.parametrize("name", CASES)
def test_a_missing_parent_of_any_family_is_found(name):
    case, parents = CASES[name], ["h", "age"] if name == "logit" else ["h"]
    fit = bl.fit(case.network(tables=False, parents=parents), case.data(3000))
    worst = bl.residuals(fit, draws=30).iloc[0]
    assert (worst["remedy"], worst["p_value"] < 1e-3) == ("add g → y", True)


def test_diff_sees_through_renamed_and_reordered_states(truth, patients):
    other = truth.to_dict()
    other["nodes"]["condition"]["states"] = ["present", "absent"]  # which swaps only its own table
    for name in SYMPTOMS:
        table = other["nodes"][name]["table"]
        other["nodes"][name]["table"] = {"absent": table["present"], "present": table["absent"]}
    other["nodes"]["smoking"] |= {"states": ["yes", "no"], "table": [0.4, 0.6]}
    complete = patients.dropna()
    found = bl.diff(truth, bl.Network.from_dict(other), complete)
    assert found.attrs["states"] == {"condition": {"absent": "present", "present": "absent"}}
    assert found.loc["smoking"].iloc[0].tolist() == pytest.approx(
        [0.1, "yes", 0.3, 0.4, len(complete)]
    )
    assert found.drop("smoking", level=0)["distance"].max() < 1e-12
    sizes = bl.posterior(truth, complete, "condition").sum()
    assert_allclose(found.loc["fatigue", "expected_count"], sizes)


def test_diff_refuses_another_structure(truth):
    with pytest.raises(bl.BnlatentError, match="only one has"):
        bl.diff(truth, items())


def test_the_commands(run):
    run("sample", "heart-truth", 800, "-o", "d.csv")
    table = json.loads(
        run("select", "heart-hidden", "d.csv", "--states", "1-2", "--json", "-o", "s.csv").stdout
    )
    assert (
        [row["parameters"] for row in table]
        == pd.read_csv("s.csv")["parameters"].tolist()
        == [6, 17]
    )
    fitted = json.loads(
        run("fit", "heart-hidden", "d.csv", "--intervals", "--json", "-o", "f.yaml").stdout
    )
    assert len(fitted["intervals"]) == 34
    assert json.loads(run("identify", "heart-hidden", "--json").stdout)["effective"] == 17
    assert len(json.loads(run("diff", "heart-truth", "f.yaml", "d.csv", "--json").stdout)) == 17
    answer = run(
        "query", "heart-hidden", "condition", "fatigue=yes", "--data", "d.csv", "--draws", 20
    )
    assert answer.stdout.split()[:5] == [
        "condition",
        "estimate",
        "standard_error",
        "lower",
        "upper",
    ]
    assert "needs --data" in run("query", "heart-truth", "condition", "--draws", 20).stderr


def test_a_sticky_chain_with_weak_readings_is_matched_by_its_readings():
    def chain(first, second):
        steps = {
            "previous": ["h"],
            "initial": [0.5, 0.5],
            "table": {0: [0.95, 0.05], 1: [0.05, 0.95]},
        }
        reading = {"states": 2, "parents": ["h"], "table": {0: first, 1: second}}
        return network(h={"hidden": True, "states": 2, **steps}, y=reading)

    low, high = [0.7, 0.3], [0.3, 0.7]
    assert bl.diff(chain(low, high), chain(high, low))["distance"].max() == 0
    data = bl.sample(chain(high, low), 20, steps=200)
    for seed in range(4):
        fitted = bl.fit(chain([0.4, 0.6], [0.6, 0.4]), data, sequence="sequence", seed=seed).network
        assert fitted.table("y").iloc[0, 0] < 0.5


def test_degrees_of_freedom_follow_what_the_data_can_show():
    data = bl.sample(items(), 4000)
    data.loc[:1999, "v"] = data.loc[2000:, "z"] = None
    assert bl.goodness_of_fit(bl.fit(items(), data)).degrees_of_freedom == 23 - 11
    child = {"states": 2, "parents": ["g"]}
    net = network(g={"input": True, "states": 3}, w=child, x=child)
    assert bl.goodness_of_fit(bl.fit(net, data.assign(g=data["y"]))).degrees_of_freedom == 2


def test_blanks_that_leave_a_model_unidentified_are_noticed():
    data = bl.sample(items(), 2000)
    data.loc[:999, ["v", "w"]] = data.loc[1000:, ["x", "y"]] = None
    assert "only 6 of its 9" in bl.fit(latent_classes("vwxy", 2), data).summary()


def test_rare_states_raise_no_false_alarm():
    net = network(
        **{
            n: {"states": 2, "table": [1 - p, p]}
            for n, p in zip("abcde", [2e-4] * 3 + [0.5] * 2, strict=True)
        }
    )
    found = bl.residuals(bl.fit(net, bl.sample(net, 500_000)), draws=60).set_index(["a", "b"])
    assert found.loc[("a", "b"), "remedy"] == "no test: their states are too rare"
    assert found["adjusted_p_value"].min() > 0.05


def test_a_node_that_its_parents_decide_is_tested():
    nodes = {f"h{n}": {"hidden": True, "states": 2} for n in "ab"}
    nodes |= {n: {"states": 2, "parents": [f"h{n}"], "fixed": {0: [1, 0], 1: [0, 1]}} for n in "ab"}
    data = pd.DataFrame({"a": [0, 1] * 50, "b": [0, 1] * 50})
    assert bl.residuals(bl.fit(network(**nodes), data), draws=30).loc[0, "p_value"] < 1e-6


def test_a_node_may_be_named_like_a_column_of_results():
    fit = bl.fit(network(observed={}), pd.DataFrame({"observed": [0, 1, 1]}))
    assert bl.goodness_of_fit(fit).patterns["observed"].tolist() == [2, 1]
