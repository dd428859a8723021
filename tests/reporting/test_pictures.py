"""Plots, notebooks and the report."""

import base64
import io
import itertools
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from cases import latent_classes, network
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import bnlatent as bl
from bnlatent.support.handles import opened

AWKWARD = ["<b>", "$x_{$", "=SUM(A1)", "<script>document.title='run'</script>"]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def awkward(truth):
    data = bl.sample(truth, 600).iloc[:, 2:].set_axis(AWKWARD, axis=1)
    children = {name: {"parents": ["$c$"]} for name in AWKWARD}
    nodes = {"$c$": {"hidden": True, "states": ["_low", "<i>"]}, **children}
    return bl.fit(bl.Network.from_dict({"name": "<h1>&amp;", "nodes": nodes}), data)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def contents(self, kind):
        chosen = (each for each in self.addresses if each.startswith(f"data:{kind}"))
        return [base64.b64decode(each.partition(",")[2]).decode() for each in chosen]


def assert_names_stay_text(html):
    page = Page(html)
    assert page.tags.isdisjoint({"b", "i", "script"})
    assert all(address.startswith("data:") for address in page.addresses)
    assert all(any(name in text for text in page.texts) for name in AWKWARD)
    drawn = {t for svg in page.contents("image") for t in ElementTree.fromstring(svg).itertext()}
    assert {"<b>", "$x_{$", "$c$"} <= drawn


def test_notebooks_show_names_as_text(awkward):
    assert_names_stay_text(awkward._repr_html_())
    assert_names_stay_text(awkward.network._repr_html_())
    assert "3 nodes" in latent_classes("ab", 2)._repr_html_()


def test_the_report_exports_its_tables(awkward, tmp_path):
    bl.report(awkward, tmp_path / "r.html", tables=tmp_path / "tables", draws=20)
    embedded = Page((tmp_path / "r.html").read_text(encoding="utf-8")).contents("text/csv")[0]
    assert embedded == (tmp_path / "tables/estimates.csv").read_text(encoding="utf-8")
    table = pd.read_csv(io.StringIO(embedded))
    assert_allclose(table["upper"], awkward.intervals()["upper"])
    assert "'=SUM(A1)" in set(table["node"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(awkward, tmp_path):
    bl.report(awkward, tmp_path / "r.html", draws=20)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "r.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    assert_names_stay_text(shown)
    assert "<title>&lt;h1&gt;&amp;amp;</title>" in shown
    assert re.findall("<h2>(.*?)</h2>", shown)[0] == "Findings"


@pytest.mark.parametrize("name", ["gaussian-mixture", "poisson-hmm", "heart-truth"])
def test_the_command_reports_on_other_kinds_of_network(run, name):
    run("sample", name, 300, "--missing", 0.1, "-o", "d.csv")
    options = ["--one-sequence"] * (name == "poisson-hmm")
    result = run("report", name, "d.csv", "--draws", 20, *options)
    assert "The model is identified" in result.stdout
    with open("report.html", encoding="utf-8") as page:  # noqa: PTH123
        assert len(Page(page.read()).contents("image")) >= 3


def test_no_boxes_overlap_among_a_hundred_nodes(ax):
    nodes = {f"node {n} " + "long " * (n % 7): {"states": 2} for n in range(100)}
    for at, name in enumerate(nodes):
        nodes[name]["parents"] = list(dict.fromkeys([*nodes][k] for k in (at // 2, at // 3) if at))
    boxes = [patch.get_bbox() for patch in bl.plot.graph(network(**nodes), ax).patches]
    assert len(boxes) == 100
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_profiles_show_the_intervals(heart, patients, ax):
    fit = bl.fit(heart, patients)
    bars = bl.plot.profiles(fit, ax=ax).collections[1].get_segments()
    expected = fit.intervals("fatigue").iloc[-1]
    assert_allclose(bars[-1][:, 0], [expected["lower"], expected["upper"]])


def test_the_mixture_is_a_density(ax):
    net = bl.example("gaussian-mixture")
    x, y = bl.plot.mixture(net, bl.sample(net, 3000), ax=ax).lines[-1].get_data()
    assert y.sum() * (x[1] - x[0]) == pytest.approx(1, abs=0.01)


def test_growth_and_learning_curves(heart, truth, ax):
    rivals = [bl.without_hidden(heart), heart]
    assert [line.get_ydata()[-1] for line in bl.plot.growth(rivals, "fatigue", ax=ax).lines] == [
        107,
        37,
    ]
    ax.clear()
    bl.plot.learning_curve(rivals, bl.sample(truth, 3000), [100, 2000], ax, repeats=3)
    direct, hidden = (line.get_ydata() for line in ax.lines)
    assert direct[0] < hidden[0] < hidden[1]


def test_the_path_on_the_surface_is_ems(ax):
    net = latent_classes(["y"], 2, family="binomial", trials=10, table={0: 0.4, 1: 0.5})
    net, data = (
        opened(net).with_tables({("c", "table"): pd.DataFrame([[0.5, 0.5]]).to_numpy()}),
        pd.DataFrame({"y": [1, 2, 8, 9]}),
    )
    path = bl.plot.surface(net, data, ("y", 0, "success"), ("y", 1, "success"), ax=ax).lines[0]
    assert_allclose(path.get_xydata()[[0, -1]], [[0.4, 0.5], [0.15, 0.85]], atol=1e-3)


def test_long_names_leave_components_told_apart(ax):
    name, states = "a hidden class with a long name " * 2, [f"{n} {'and so on ' * 8}" for n in "ab"]
    table = {state.strip(): [mean, 1] for mean, state in enumerate(states)}
    net = network(
        **{name.strip(): {"hidden": True, "states": list(table), "table": [0.5, 0.5]}},
        x={"family": "gaussian", "parents": [name.strip()], "table": table},
    )
    labels = bl.plot.mixture(net, bl.sample(net, 50), ax=ax).get_legend().get_texts()
    assert len({label.get_text() for label in labels}) == 3
