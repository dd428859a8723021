import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network, textbook
from numpy.testing import assert_allclose

import bnlatent as bl

SYMPTOMS = ["chest_pain", "breathlessness", "fatigue"]


def test_recovers_the_generating_tables(truth, heart):
    data = bl.sample(truth, 100_000, missing=0.1)
    before = data.copy()
    fit = bl.fit(heart, data)
    assert fit.converged
    assert data.equals(before) and heart == bl.example("heart-hidden")
    for name in truth:
        assert_allclose(fit.network.table(name), truth.table(name), atol=0.025)
    assert fit.log_likelihood == pytest.approx(bl.log_likelihood(fit.network, data).sum())


def test_complete_data_gives_plain_counts(truth):
    data = bl.sample(truth, 500)
    fit = bl.fit(bl.example("heart-direct"), data)
    causes = [data[name] for name in ("smoking", "poor_diet", "inactivity")]
    assert_allclose(
        fit.network.table("fatigue"), pd.crosstab(causes, data.fatigue, normalize="index")
    )
    assert fit.converged and fit.iterations == 1


def test_a_weight_is_that_many_copies(heart, patients):
    weights = np.arange(len(patients)) % 4
    weighted = bl.fit(heart, patients.assign(w=weights), "w", sampling_weights=False)
    copied = bl.fit(heart, patients.loc[patients.index.repeat(weights)])
    assert_allclose([weighted.log_likelihood, weighted.bic], [copied.log_likelihood, copied.bic])
    assert_allclose(
        weighted.network.table("condition"), copied.network.table("condition"), atol=1e-4
    )


def test_rejected_moves_are_not_taken_for_convergence(heart, patients):
    reached = [bl.fit(heart, patients, seed=seed, starts=1).log_likelihood for seed in range(60)]
    assert np.ptp(reached) < 1e-4


def test_empty_rows_are_not_in_n(heart, patients):
    assert bl.fit(heart, patients.reindex(range(3000))).n == len(patients.dropna(how="all"))


@pytest.mark.parametrize("seed", range(6))
def test_present_means_present(heart, patients, seed):
    fit = bl.fit(heart, patients, seed=seed, starts=1)
    assert fit.network.table("chest_pain").loc["present", "yes"] > 0.7
    assert "ordered" in fit.summary()


@pytest.mark.parametrize("seed", range(4))
def test_given_tables_decide_the_meaning(heart, patients, seed):
    declared = heart.to_dict()
    declared["nodes"]["fatigue"]["table"] = {"absent": [0.4, 0.6], "present": [0.6, 0.4]}
    fit = bl.fit(bl.Network.from_dict(declared), patients, seed=seed)
    assert fit.network.table("chest_pain").loc["absent", "yes"] > 0.7
    assert "keep the meaning" in fit.summary()


def test_a_symmetric_start_is_reported_and_escaped(patients):
    same = {0: [0.5, 0.5], 1: [0.5, 0.5]}
    net = latent_classes(SYMPTOMS, 2, states=["no", "yes"], table=same)
    stuck, free = bl.fit(net, patients.dropna(), starts=1), bl.fit(net, patients.dropna())
    assert "symmetric" in stuck.summary() and "ended up equal" in stuck.summary()
    assert free.log_likelihood > stuck.log_likelihood + 100
    assert "ended up equal" not in free.summary()


def test_empty_states_and_unreached_rows_are_reported():
    net = network(
        c={"hidden": True, "states": ["a", "b"], "table": [1, 0]},
        x={"states": ["p", "q", "r"]},
        y={"states": 2, "parents": ["c", "x"]},
    )
    fit = bl.fit(net, pd.DataFrame({"x": list("ppq"), "y": [0, 1, 1]}), starts=1)
    assert "State b of hidden node 'c' is empty" in fit.summary()
    assert "No data reached 4 table rows: y (c=a, x=r)" in fit.summary()
    assert fit.network.table("y").loc[("a", "r")].tolist() == [0.5, 0.5]


def test_the_iteration_cap_is_not_convergence(heart, patients):
    assert not bl.fit(heart, patients, max_iter=3).converged
    assert "stopped after 5 iterations" in textbook(heart, patients, 5).summary()


def test_what_is_hidden(truth, heart):
    data = bl.sample(truth, 1000, keep_hidden=True)
    with pytest.warns(bl.BnlatentWarning, match="observed="):
        ignored = bl.fit(heart, data)
    assert ignored.log_likelihood == bl.fit(heart, data.drop(columns="condition")).log_likelihood
    counted = bl.fit(heart, data, observed=["condition"]).network
    assert_allclose(
        counted.table("fatigue"), pd.crosstab(data.condition, data.fatigue, normalize=0)
    )
    empty = bl.fit(heart, data.assign(condition=None), observed="condition")
    assert empty.log_likelihood == pytest.approx(ignored.log_likelihood)
    assert "'condition' is empty" in empty.summary()
    named = bl.fit(heart, data.drop(columns=["condition", "smoking"]), hidden=["smoking"])
    assert named.network.hidden == ["smoking", "condition"]


def test_a_few_labels_fix_the_meaning(truth, heart):
    data = bl.sample(truth, 3000, keep_hidden=True)
    swapped = data.condition.cat.rename_categories(["present", "absent"]).where(data.index < 30)
    for seed in range(4):
        fit = bl.fit(heart, data.assign(condition=swapped), observed=["condition"], seed=seed)
        assert fit.network.table("chest_pain").loc["absent", "yes"] > 0.7


def test_compare_prefers_the_true_network(heart, truth):
    table = bl.compare([bl.example("heart-direct"), heart], bl.sample(truth, 1500))
    assert table.parameters.tolist() == [27, 17]
    assert table.bic.idxmin() == table.cv_log_likelihood.idxmax() == heart.name
    assert_allclose(table.log_likelihood - table.cv_log_likelihood, table.parameters, rtol=0.6)


def test_cross_validation_splits_counted_cases(heart, patients):
    counted = patients.value_counts(dropna=False).reset_index()
    by_counts, by_rows = bl.compare([heart], counted, "count"), bl.compare([heart], patients)
    assert_allclose(by_counts.cv_log_likelihood, by_rows.cv_log_likelihood, atol=15)


def test_compare_refuses_other_columns(heart, patients):
    with pytest.raises(bl.BnlatentError, match=r"same observed columns.*smoking"):
        bl.compare([heart, latent_classes(SYMPTOMS, 2)], patients)


@pytest.mark.parametrize("option", [{"starts": 0}, {"max_iter": -1}, {"tol": -1}, {"seed": 1.5}])
def test_bad_options(heart, patients, option):
    with pytest.raises(bl.BnlatentError, match=next(iter(option))):
        bl.fit(heart, patients, **option)


def test_long_fits_show_progress(heart, patients, monkeypatch, capsys):
    bl.fit(heart, patients)
    assert "fitting" not in capsys.readouterr().err
    monkeypatch.setattr("bnlatent.learning.monitor._QUIET_SECONDS", 0)
    bl.fit(heart, patients)
    assert "fitting" in capsys.readouterr().err
