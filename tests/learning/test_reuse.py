"""What has been built or planned once is not built or planned again."""

import pytest
from cases import network

import bnlatent as bl
from bnlatent.data.coding import code
from bnlatent.data.description import Description
from bnlatent.engine.choosing import Plans
from bnlatent.engine.exact.planning import Planning
from bnlatent.factors import structure
from bnlatent.learning.by_component import fit_rows
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.options import FitOptions
from bnlatent.network.network import require_network


def counted(monkeypatch, owner, name, describe):
    calls, original = [], getattr(owner, name)

    def counting(*arguments, **keywords):
        calls.append(describe(*arguments))
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, counting)
    return calls


@pytest.fixture
def built(monkeypatch):
    return counted(monkeypatch, structure, "build", lambda _, nodes, __: set(nodes))


@pytest.fixture
def planned(monkeypatch):
    return counted(monkeypatch, Planning, "__init__", lambda _, graph, *__: set(graph.nodes))


def two_components(prefix):
    """Each test names its nodes apart, since structures outlive a test."""
    child = {"states": 2, "table": {0: [0.9, 0.1], 1: [0.2, 0.8]}}
    nodes = {}
    for name in (f"{prefix}_left", f"{prefix}_right"):
        nodes[name] = {"hidden": True, "states": 2, "table": [0.6, 0.4]}
        nodes[name + "{1..4}"] = child | {"parents": [name]}
    return network(**nodes)


def test_a_second_call_builds_no_structure(built):
    net = two_components("again")

    def ask(net, seed):
        data = bl.sample(net, 200, seed=seed, missing=0.1)
        bl.query(net, "again_left", {"again_left1": seed})
        bl.posterior(net, data, "again_right")
        bl.log_likelihood(net, data)
        return bl.fit(net, data).network

    fitted = ask(net, 0)
    assert built
    built.clear()
    ask(fitted, 1)
    assert not built


@pytest.mark.parametrize("robust", [False, True])
def test_more_draws_of_a_bootstrap_plan_no_more(planned, robust):
    net = two_components("drawn")
    fit = bl.fit(net, bl.sample(net, 300))
    fit.summary()  # the check of identification plans rows of its own, once
    planned.clear()
    bl.bootstrap(fit, 10, robust=robust)
    assert len(planned) == 2


def test_an_edit_plans_only_the_component_that_it_touches(planned, built):
    net = two_components("edited")
    data = bl.sample(net, 300)
    plans = Plans(code(require_network(net), data, Description()).rows)
    fit_rows(require_network(net), plans, FitOptions(), Monitor())
    assert len(planned) == 2
    planned.clear()
    built.clear()
    edited = net.with_states("edited_left", 3)
    result = fit_rows(require_network(edited), plans, FitOptions(), Monitor())
    assert planned == built == [{name for name in net.nodes if "left" in name}]
    assert result.log_likelihood == pytest.approx(bl.fit(edited, data).log_likelihood)
