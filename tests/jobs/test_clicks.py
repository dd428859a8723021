import numpy as np
import pandas as pd
import pytest
from cases import textbook
from numpy.testing import assert_allclose

import bnlatent as bl

RANKS, DOCS = range(1, 11), 150
ATTRACTION, SATISFACTION = np.random.default_rng(0).uniform(0.05, 0.6, (2, DOCS))
EXAMINATION, PERSEVERANCE = 0.8 ** np.arange(10), 0.85


def simulated(model, pages):
    """Logs from the model's own story, without a network."""
    rng = np.random.default_rng(1)
    docs = rng.integers(DOCS, size=(pages, 10))
    clicks, is_reading = rng.random(docs.shape) < ATTRACTION[docs], np.ones(pages, bool)
    for rank in range(10):
        luck = rng.random((2, pages))
        clicks[:, rank] &= luck[0] < EXAMINATION[rank] if model == "position" else is_reading
        if model == "dbn":
            is_reading &= ~(clicks[:, rank] & (luck[0] < SATISFACTION[docs[:, rank]])) & (
                luck[1] < PERSEVERANCE
            )
        else:
            is_reading &= ~clicks[:, rank]
    names = [f"{kind}{rank}" for kind in ("doc", "click") for rank in RANKS]
    return pd.DataFrame(np.hstack([docs, clicks]), columns=names)


def chances(net, name):
    return net.table(name)["yes"].to_numpy()


@pytest.mark.parametrize("model", ["position", "cascade", "dbn"])
def test_recovery(model):
    fitted = bl.fit(
        bl.example(f"click-{model}"), simulated(model, 40_000), starts=1, tol=1e-7
    ).network
    top = chances(fitted, "examined1")[0]  # by position, only the product of the two is determined
    assert np.abs(chances(fitted, "attractive1") * top - ATTRACTION).mean() < 0.02
    if model == "position":
        assert_allclose(
            [chances(fitted, f"examined{r}")[0] / top for r in RANKS], EXAMINATION, atol=0.03
        )
    if model == "dbn":
        assert np.abs(chances(fitted, "satisfied1")[DOCS:] - SATISFACTION).mean() < 0.06
        assert fitted.table("examined2").loc[("yes", "no"), "yes"] == pytest.approx(
            PERSEVERANCE, abs=0.01
        )


def test_a_position_based_step_equals_the_closed_form():
    data = simulated("position", 2000)
    start = textbook(bl.example("click-position"), data, 0).network
    docs, clicks = data.to_numpy()[:, :10], data.to_numpy()[:, 10:]
    alpha = chances(start, "attractive1")[docs]
    gamma = np.array([chances(start, f"examined{rank}")[0] for rank in RANKS])
    attracted = np.where(clicks, 1, alpha * (1 - gamma) / (1 - alpha * gamma))
    examined = np.where(clicks, 1, gamma * (1 - alpha) / (1 - alpha * gamma))
    after = textbook(start, data, 1).network
    expected = (np.bincount(docs.ravel(), attracted.ravel()) + 1) / (np.bincount(docs.ravel()) + 2)
    assert_allclose(chances(after, "attractive7"), expected, atol=1e-12)
    assert_allclose(
        [chances(after, f"examined{rank}")[0] for rank in RANKS], examined.mean(axis=0), atol=1e-12
    )


def test_new_ids_and_short_pages(tmp_path):
    data = simulated("dbn", 500)
    bl.save(textbook(bl.example("click-dbn"), data, 2).network, tmp_path / "net.yaml")
    fitted = bl.load(tmp_path / "net.yaml")
    page = pd.DataFrame([{"doc1": "new", "click1": 1}], columns=data.columns)
    assert bl.log_likelihood(fitted, page)[0] == pytest.approx(np.log(0.5))
    declared = fitted.to_dict()
    del declared["nodes"]["attractive1"]["prior"]
    with pytest.raises(bl.BnlatentError, match=r"row 0, column 'doc1': 'new'.*`prior`"):
        bl.log_likelihood(bl.Network.from_dict(declared), page)


def test_ids_that_differ_in_case_stay_apart():
    ids = [f"{letter}{number}" for letter in "aA" for number in range(110)]
    net = bl.Network.from_dict({"nodes": {"id": {"input": True}, "x": {"parents": ["id"]}}})
    fitted = bl.fit(net, pd.DataFrame({"id": ids, "x": [0] * 110 + [1] * 110}), prior=1).network
    assert_allclose(
        [bl.query(fitted, "x", {"id": each})["1"] for each in ("a7", "A7", "b")],
        [1 / 3, 2 / 3, 0.5],
    )
