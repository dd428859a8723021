"""Published data sets, and the values that others found for them."""

import json

import pytest
from cases import hui_walter, latent_classes, network, textbook
from numpy.testing import assert_allclose

import bnlatent as bl

VOTES = [f"V{i}" for i in range(1, 17)]


@pytest.mark.parametrize(
    ("name", "net", "weights", "expected"),
    [
        ("carcinoma", latent_classes("ABCDEFG", 2), None, -317.2568),
        ("carcinoma", latent_classes("ABCDEFG", 3), None, -293.705),
        ("carcinoma", latent_classes("ABCDEFG", 4), None, -289.2858),
        ("values", latent_classes("ABCD", 1), None, -543.6498),
        ("values", latent_classes("ABCD", 2), None, -504.4677),
        ("values", latent_classes("ABCD", 3), None, -503.3011),
        ("house_votes_84", latent_classes(VOTES, 2), None, -3104.6978),
        ("hivtest", latent_classes("ABCD", 2), "COUNT", -629.8827),
        ("dentistry", latent_classes(VOTES[:5], 2), "freq", -7465.3847),
        ("hui_walter", hui_walter(), "freq", -1207.6167),
    ],
)
def test_the_command_reaches_the_published_likelihood(run, reference, name, net, weights, expected):
    bl.save(net, "net.yaml")
    options = ["--weights", weights] if weights else []
    result = json.loads(
        run("fit", "net.yaml", reference / f"data/{name}.csv", "--json", *options).stdout
    )
    assert result["log_likelihood"] == pytest.approx(expected, abs=1e-4)
    assert result["converged"]


def test_carcinoma_criteria(published):
    fit = bl.fit(latent_classes("ABCDEFG", 3), published("carcinoma"))
    assert_allclose([fit.parameters, fit.aic, fit.bic], [23, 633.41, 697.1357], atol=1e-3)


def test_crime_with_blanks(published):
    fitted = bl.fit(network(V1={}, V2={"parents": ["V1"]}), published("crime"), "n").network
    joint = fitted.table("V1").to_numpy().T * fitted.table("V2")
    assert_allclose(joint, [[0.69712335, 0.09863044], [0.13578303, 0.06846318]], atol=1e-6)


def test_candy_iteration_by_iteration(published):
    table = {1: [0.6, 0.4], 2: [0.4, 0.6]}
    features = {"flavor": ["cherry", "lime"], "wrapper": ["red", "green"], "holes": [1, 0]}
    net = network(
        bag={"hidden": True, "states": [1, 2], "table": [0.6, 0.4]},
        **{n: {"states": s, "parents": ["bag"], "table": table} for n, s in features.items()},
    )
    once = textbook(net, published("candy"), 1, weights="freq").network
    assert once.table("bag").iloc[0, 0] == pytest.approx(0.6124, abs=5e-5)
    firsts = [once.table(name).iloc[:, 0] for name in features]
    assert_allclose(firsts, [[0.6684, 0.3887], [0.6483, 0.3817], [0.6558, 0.3827]], atol=5e-5)
    history = textbook(net, published("candy"), 10, weights="freq").history
    assert_allclose(
        [history[i] for i in (0, 1, 10)], [-2044.2604, -2021.0262, -1982.0178], atol=1e-4
    )
