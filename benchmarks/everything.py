"""Every public function and command, on inputs of several kinds and again at ten times the size.

A growth of 10 is linear. Name kinds of input as arguments to run only those.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from timing import seconds, show
from workload import standard, without_tables

import bnlatent as bl
from bnlatent.support.handles import opened


def classes(items, states, count, **own):
    rng = np.random.default_rng(items)
    names = [f"answer number {state}" for state in range(states)]
    nodes = {"c": {"hidden": True, "states": count, "table": [1 / count] * count, **own}}
    for item in range(items):
        table = dict(enumerate(rng.dirichlet([1] * states, count).tolist()))
        nodes[f"q{item}"] = {"states": names, "parents": ["c"], "table": table}
    return bl.Network.from_dict({"nodes": nodes})


def survey(rows):
    truth = classes(15, 5, 4)
    return truth, bl.sample(truth, rows, missing=0.4).astype(object), {}


def wide(scale):
    truth = classes(200 * scale, 2, 3)
    return truth, bl.sample(truth, 500, missing=0.1).astype("str"), {}


def many_states(scale):
    truth = classes(4, 100 * scale, 3)
    return truth, bl.sample(truth, 5000 * scale), {}


def visits(scale):
    steps = {a: [0.8 if a == b else 0.1 for b in range(3)] for a in range(3)}
    truth = classes(4, 3, 3, previous=["c"], initial=[0.5, 0.3, 0.2], table=steps)
    return truth, bl.sample(truth, 500 * scale, missing=0.2, steps=12), {"sequence": "sequence"}


def measures(scale):
    table = {k: {"mean": [k, -k, k * k], "variance": [1, 2, 1]} for k in range(3)}
    slopes = {"intercept": [0, 0, 0], "age": [0, 1, -1]}
    nodes = {
        "age": {"input": True, "numeric": True},
        "c": {"hidden": True, "states": 3, "family": "logit", "parents": ["age"], "table": slopes},
        "m": {"family": "gaussian", "columns": list("xyz"), "parents": ["c"], "table": table},
        "n": {"family": "poisson", "parents": ["c"], "table": {0: 1, 1: 3, 2: 9}},
    }
    truth = bl.Network.from_dict({"nodes": nodes})
    return truth, bl.sample(truth, 5000 * scale, missing=0.1), {}


KINDS = {
    "small": lambda scale: survey(500 * scale),
    "tall": lambda scale: survey(50_000 * scale),
    "hailfinder": lambda scale: (*standard("hailfinder", 2000 * scale, 5, 0.08), {}),
    "wide": wide,
    "states": many_states,
    "sequences": visits,
    "measures": measures,
}


def calls(truth, data, how, folder):
    net, node, made = without_tables(truth), truth.hidden[0], {}
    model, rows, child = folder / "net.yaml", folder / "rows.csv", opened(truth).children[node][0]
    data.to_csv(rows, index=False)
    flags = [f"--{key}={value}" for key, value in how.items()]

    def command(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "bnlatent", *map(str, arguments)], capture_output=True
        )
        if done.returncode:
            assert done.returncode == 2, done.stderr
            raise bl.BnlatentError

    def plot(name, *arguments):
        figure = Figure()
        getattr(bl.plot, name)(*arguments, ax=figure.add_subplot())
        figure.savefig(folder / "plot.png")

    def cell(row):
        block = opened(truth).block(child)
        return child, *block.row_labels(row), block.family.columns(block.shape)[0]

    grid = np.linspace(0.1, 0.9, 9)
    return {
        "save": lambda: bl.save(truth, model),
        "load": lambda: bl.load(model),
        "to_dict, from_dict": lambda: bl.Network.from_dict(truth.to_dict()),
        "to_pgmpy, from_pgmpy": lambda: bl.from_pgmpy(truth.to_pgmpy()),
        "count, without_hidden": lambda: bl.count(bl.without_hidden(truth)),
        "identify": lambda: bl.identify(net),
        "read_data": lambda: bl.read_data(rows, net),
        "check": lambda: bl.check(net, data, **how),
        "fit": lambda: made.update(fit=bl.fit(net, data, progress=False, **how)),
        "fit, variational": lambda: bl.fit(
            truth, data, starts=1, max_iter=10, method="variational", progress=False, **how
        ),
        "fit, gibbs": lambda: bl.fit(
            truth, data, starts=1, max_iter=10, method="gibbs", progress=False, **how
        ),
        "summary": lambda: made["fit"].summary(),
        "notebook": lambda: made["fit"]._repr_html_(),
        "log_likelihood": lambda: bl.log_likelihood(truth, data, **how),
        "posterior": lambda: bl.posterior(truth, data, node, **how),
        "most_likely": lambda: bl.most_likely(truth, data, **how),
        "impute": lambda: bl.impute(truth, data, **how),
        "forecast": lambda: bl.forecast(truth, data, node, 3, **how),
        "query": lambda: bl.query(truth, node),
        "sample": lambda: bl.sample(truth, len(data)),
        "surface, 9 × 9": lambda: bl.surface(truth, data, cell(0), cell(1), grid, grid, **how),
        "elbo": lambda: bl.elbo(truth, data, {node: bl.posterior(truth, data, node, **how)}),
        "intervals": lambda: made["fit"].intervals(),
        "intervals, robust": lambda: made["fit"].intervals(robust=True),
        "bootstrap, 10": lambda: bl.bootstrap(made["fit"], 10).intervals(),
        "residuals, 20": lambda: bl.residuals(made["fit"], draws=20),
        "goodness_of_fit": lambda: bl.goodness_of_fit(made["fit"]),
        "diff": lambda: bl.diff(truth, made["fit"].network, data, **how),
        "select, 2 to 3": lambda: bl.select(net, data, node, [2, 3], folds=2, starts=2, **how),
        "compare": lambda: bl.compare([net], data, folds=2, starts=2, **how),
        "plot.graph": lambda: plot("graph", net),
        "plot.profiles": lambda: plot("profiles", truth, node),
        "plot.convergence": lambda: plot("convergence", made["fit"]),
        "report": lambda: bl.report(made["fit"], folder / "r.html", draws=0),
        "$ count": lambda: command("count", model),
        "$ convert": lambda: command("convert", model, folder / "net.bif"),
        "$ identify": lambda: command("identify", model),
        "$ check": lambda: command("check", model, rows, *flags),
        "$ fit": lambda: command("fit", model, rows, "--starts=1", "-o", folder / "f.yaml", *flags),
        "$ predict": lambda: command("predict", model, rows, "-o", folder / "p.csv", *flags),
        "$ query": lambda: command("query", model, node),
        "$ sample": lambda: command("sample", model, len(data), "-o", folder / "s.csv"),
        "$ diff": lambda: command("diff", model, folder / "f.yaml", rows, *flags),
        "$ compare": lambda: command("compare", model, rows, "--starts=1", "--folds=0", *flags),
        "$ select": lambda: command(
            "select", model, rows, node, "--states=2", "--starts=1", "--folds=0", *flags
        ),
        "$ report": lambda: command(
            "report", model, rows, "--starts=1", "--draws=0", "-o", folder / "r.html", *flags
        ),
    }


def timings(case, skipped=()):
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, call in calls(*case, Path(folder)).items():
            try:
                found[name] = None if name.startswith(skipped) else seconds(call)
            except bl.BnlatentError:
                found[name] = None
    return pd.Series(found, dtype=float)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for warm_up in (survey(100), measures(1)):
        timings(warm_up, "$")
    for kind in sys.argv[1:] or KINDS:
        once, tenfold = (timings(KINDS[kind](scale)) for scale in (1, 10))
        table = pd.DataFrame({"s": once, "s at 10 ×": tenfold, "growth": tenfold / once})
        show(
            f"{kind} (a dash is a refusal)",
            ["call", *table],
            table.reset_index().to_numpy().tolist(),
        )
