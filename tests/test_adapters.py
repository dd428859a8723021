import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnlatent as bl


def test_a_drop_in_for_discrete_em(heart, truth):
    from pgmpy.parameter_estimator import DiscreteEM

    data = bl.sample(truth, 300).apply(lambda column: column.cat.codes.astype(int))
    start = heart.to_pgmpy().fit(data, estimator=bl.pgmpy.EM(init_cpds="random", max_iter=1))
    assert start.check_model() and start.get_cpds("fatigue").state_names["fatigue"] == [0, 1]
    given = {
        "init_cpds": {cpd.variable: cpd for cpd in start.cpds},
        "max_iter": 3,
        "show_progress": False,
    }
    ours, theirs = (
        heart.to_pgmpy().fit(data, estimator=kind(**given)) for kind in (bl.pgmpy.EM, DiscreteEM)
    )
    assert all(cpd == theirs.get_cpds(cpd.variable) for cpd in ours.cpds)


def test_blanks_weights_and_nullable_integers(heart, patients):
    data = patients.apply(lambda column: column.cat.codes.astype("Int64").where(column.notna()))
    weights, estimator = np.arange(len(data)) % 3, bl.pgmpy.EM(latent_card={"condition": 2})
    model = heart.to_pgmpy().fit(data, estimator=estimator, sample_weight=weights)
    expected = bl.fit(heart, patients, weights, sampling_weights=False).network
    assert_allclose(model.get_cpds("fatigue").values.T, expected.table("fatigue"), atol=1e-4)


@pytest.mark.parametrize("prior", [{"prior_type": "K2"}, {"equivalent_sample_size": 7}])
def test_priors_equal_pgmpys(truth, prior):
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    data, direct = bl.sample(truth, 60).astype(object), bl.example("heart-direct")
    ours = direct.to_pgmpy().fit(
        data, estimator=bl.pgmpy.EM(m_step_estimator=DiscreteBayesianEstimator(**prior))
    )
    theirs = direct.to_pgmpy().fit(data, estimator=DiscreteBayesianEstimator(**prior))
    assert all(cpd == theirs.get_cpds(cpd.variable) for cpd in ours.cpds)


def test_grid_search_in_a_pipeline(heart, patients):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    pipeline = make_pipeline(
        FunctionTransformer(np.asarray), bl.sklearn.LatentNetwork(heart, starts=2)
    )
    search = GridSearchCV(
        pipeline, {"latentnetwork__states": [1, 2]}, cv=3, error_score="raise"
    ).fit(patients)
    assert search.best_params_ == {"latentnetwork__states": 2}
    expected = bl.posterior(bl.fit(heart, patients).network, patients, "condition")
    assert_allclose(search.predict_proba(patients), expected, atol=1e-3)
    assert search.predict(patients).tolist() == expected.idxmax(axis=1).tolist()


def test_a_classifier(truth):
    from sklearn.model_selection import cross_val_score

    data = bl.sample(truth, 900)
    X, y = data.drop(columns="chest_pain"), data.chest_pain == "yes"
    declared = bl.example("heart-hidden").to_dict()
    declared["nodes"]["chest_pain"]["states"] = ["True", "False"]
    estimator = bl.sklearn.LatentNetwork(bl.Network.from_dict(declared), "chest_pain", starts=2)
    assert (
        cross_val_score(estimator, X, y, cv=3, scoring="roc_auc", error_score="raise").min() > 0.65
    )
