import numpy as np
import pytest
from cases import latent_classes, network, random_case
from enumeration import Enumeration
from family_kit import CASES
from hypothesis import given
from hypothesis import strategies as st

import bnlatent as bl
from bnlatent.support.handles import opened


def classes(states, *children):
    nodes = {f"x{at}": {"states": size, "parents": ["c"]} for at, size in enumerate(children)}
    return network(c={"hidden": True, "states": states}, **nodes)


def node(*parents, states=2, **keys):
    return {"states": states, "parents": list(parents), **keys}


W = network(a=node(), b=node(), h=node(hidden=True), c=node("a", "h"), d=node("h", "b"))
TREE = network(
    root=node(hidden=True),
    **{side: node("root", states=3, hidden=True) for side in "lr"},
    **{f"{side}{{1..3}}": node(side, states=3) for side in "lr"},
)


@pytest.mark.parametrize(
    ("net", "standard", "effective"),
    [
        (classes(2, 2, 2), 5, 3),
        (classes(2, 2, 2, 2), 7, 7),
        (classes(2, 3, 3), 9, 7),
        (classes(3, 2, 2, 2, 2), 14, 13),
        (classes(4, 3, 3, 3), 27, 25),
        (W, 11, 9),
        (TREE, 45, 43),
        # A mixture of k binomials needs 2k − 1 trials.
        (latent_classes(["y"], 3, family="binomial", trials=4), 5, 4),
        (latent_classes(["y"], 3, family="binomial", trials=5), 5, 5),
        # A binary HMM's distribution has 4 dimensions from its stationary start, and 1 more.
        (network(h=node(hidden=True, previous=["h"]), y=node("h")), 5, 5),
        (network(h=node(hidden=True), y=node("h", fixed={0: [1, 0], 1: [0.1, 0.9]})), 1, 1),
        (network(a=node(fixed=[1, 0]), b=node("a")), 2, 1),
        (network(**{"a{1..60}": node(), "y": node("a{1..60}", family="noisy-or")}), 121, 121),
    ],
)
def test_known_ranks(net, standard, effective):
    found = bl.identify(net)
    assert (found.standard, found.effective) == (standard, effective)


def test_only_the_tables_at_fault_are_named():
    assert bl.identify(TREE).undetermined == ["root", "l", "r"]
    assert bl.identify(W).undetermined == ["h", "c", "d"]


@given(st.integers(0, 10_000))
def test_the_rank_is_that_of_the_listed_jacobian(seed):
    net = random_case(seed, most_nodes=5)[0]
    listed, rng, columns = Enumeration(net), np.random.default_rng(seed), []
    seen = np.array([listed.states[name] for name in net if not opened(net)[name].hidden])
    patterns = np.unique(seen, axis=1, return_inverse=True)[1].ravel()
    tables = {n: rng.dirichlet([2] * t.shape[-1], t.shape[:-1]) for n, t in listed.tables.items()}
    for name, table in tables.items():
        for cell in (cell for cell in np.ndindex(table.shape) if cell[-1]):
            listed.tables = {n: t.astype(complex) for n, t in tables.items()}
            listed.tables[name][cell] += 1e-30j
            listed.tables[name][(*cell[:-1], 0)] -= 1e-30j
            joint = np.prod([listed._table(n)[listed._cells(n)] for n in listed.modelled], axis=0)
            columns.append(np.bincount(patterns, joint.imag * 1e30))
    rank = np.linalg.matrix_rank(np.array(columns), tol=1e-12) if columns else 0
    assert bl.identify(net).effective == rank


@pytest.mark.parametrize("name", CASES)
def test_every_family_is_identified_beside_two_witnesses(name):
    assert bl.identify(CASES[name].network(tables=False)).identified


def test_the_summary_says_so_and_bic_keeps_the_standard_count(truth):
    data = bl.sample(truth, 500)
    fit = bl.fit(latent_classes(["chest_pain", "fatigue"], 2), data)
    assert "not identified: data can determine only 3 of its 5" in fit.summary()
    assert fit.bic == pytest.approx(5 * np.log(500) - 2 * fit.log_likelihood)
    assert "not identified" not in bl.fit(truth, data).summary()


def test_a_piece_past_the_limit_is_refused():
    with pytest.raises(bl.BnlatentError, match="up to 4,000"):
        bl.identify(latent_classes(["x{1..3000}"], 2, states=2))
