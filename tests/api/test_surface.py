"""What the package shows, how it is documented, and how its files depend on each other."""

import doctest
import inspect
import re

import grimp
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bnlatent as bl
from bnlatent.api.resampling import Bootstrap


def public_objects():
    named = {name: getattr(bl, name) for name in bl.__all__} | {"Bootstrap": Bootstrap}
    named |= {f"plot.{name}": getattr(bl.plot, name) for name in bl.plot.__all__}
    for owner in (bl.Network, bl.Fit, Bootstrap):
        methods = inspect.getmembers(owner, inspect.isroutine)
        named |= {f"{owner.__name__}.{n}": each for n, each in methods if not n.startswith("_")}
    return named | {"pgmpy.EM": bl.pgmpy.EM, "sklearn.LatentNetwork": bl.sklearn.LatentNetwork}


PUBLIC = public_objects()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_every_parameter_and_an_example_that_runs(name, tmp_path, monkeypatch):
    text = inspect.getdoc(PUBLIC[name])
    if inspect.isroutine(PUBLIC[name]):
        lines = re.findall(r"(?m)^(\**\w+(?:, \w+)*)(?: : .*)?\n    ", text)
        documented = set(re.findall(r"\w+", " ".join(lines)))
        assert set(inspect.signature(PUBLIC[name]).parameters) - {"self"} <= documented
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(text, {"bl": bl, "np": np, "pd": pd}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.DocTestRunner(optionflags=flags).run(test)
    assert result.attempted and not result.failed


def test_a_network_and_a_fit_show_only_what_their_docstrings_explain(heart, patients):
    fit = bl.fit(heart, patients)
    for name in (name for name in dir(fit) if not name.startswith("_")):
        assert callable(getattr(fit, name)) or re.search(rf"\b{name}[, ].*: ", bl.Fit.__doc__)
    for name in (name for name in dir(heart) if not name.startswith("_")):
        assert getattr(bl.Network, name).__doc__


def test_no_circle_of_imports_has_more_than_three_files():
    imports = grimp.build_graph("bnlatent", cache_dir=None)
    graph = nx.DiGraph({m: imports.find_modules_directly_imported_by(m) for m in imports.modules})
    assert [each for each in nx.strongly_connected_components(graph) if len(each) > 3] == []


OPTIONS = {"starts": 1, "accelerate": False, "max_iter": 2, "tol": 0, "prior": 3.0, "seed": 5}


def test_compare_and_select_take_the_options_of_a_fit(heart, patients):
    expected = bl.fit(heart, patients, **OPTIONS).log_likelihood
    compared = bl.compare([heart], patients, folds=0, progress=False, **OPTIONS)
    selected = bl.select(heart, patients, "condition", [2], folds=0, **OPTIONS)
    assert compared.log_likelihood.item() == selected.log_likelihood.item() == expected
    assert not compared.converged.item()


def test_an_approximate_comparison_gives_bounds(heart, patients):
    data = patients[:400]
    exact = bl.compare([heart], data, folds=2)
    bounds = bl.compare([heart], data, folds=2, method="variational")
    assert (
        bounds.log_likelihood.isna().all()
        and bounds.elbo.item() < exact.log_likelihood.item() + 0.01
    )
    assert bounds.cv_elbo.item() == pytest.approx(exact.cv_log_likelihood.item(), rel=0.02)
    chosen = bl.select(heart, data, "condition", [1, 2], folds=0, method="variational")
    assert chosen.elbo.idxmax() == 2


def test_a_bootstrap_takes_the_options_of_a_fit(heart, patients):
    fit = bl.fit(heart, patients)

    def spread(**options):
        return bl.bootstrap(fit, 10, **options).standard_errors("chest_pain").max(axis=None)

    assert 0 < spread(prior=1e5) < spread() / 3
    with pytest.warns(bl.BnlatentWarning, match="stopped at max_iter"):
        assert spread(max_iter=0) < 1e-9
    with pytest.warns(bl.BnlatentWarning, match="has not converged"):
        bl.bootstrap(bl.fit(heart, patients, max_iter=1), 2)
    assert spread(starts=3) == pytest.approx(spread(), rel=0.9)
    for wrong in ({"checkpoint": "x.yaml"}, {"method": "gibbs"}):
        with pytest.raises(bl.BnlatentError):
            spread(**wrong)


def test_a_misspelt_option_of_a_fit_is_recognised(heart, patients):
    fit = bl.fit(heart, patients)
    calls = [(bl.fit, heart, patients), (bl.compare, [heart], patients), (bl.bootstrap, fit)]
    for function, *arguments in calls:
        with pytest.raises(TypeError, match="mean 'max_iter'"):
            function(*arguments, maxiter=2)


def test_separated_coefficients_get_no_bootstrap_interval():
    nodes = {"x": {"input": True, "numeric": True}}
    nodes["y"] = {"family": "logit", "states": 2, "parents": ["x"]}
    data = pd.DataFrame({"x": np.linspace(-1, 1, 40), "y": np.arange(40) // 20})
    fit = bl.fit(bl.Network.from_dict({"nodes": nodes}), data)
    with pytest.warns(bl.BnlatentWarning, match="separated"):
        draws = bl.bootstrap(fit, 10)
    assert draws.intervals("y").lower.isna().all()
    assert draws.query("y", {"x": 0.1}).lower.isna().all()
