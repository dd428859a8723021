"""The approximate methods: against exact EM where that is possible, and where it is not."""

import sys

import numpy as np
from hard_networks import diagnosis, grid
from timing import show, timed
from workload import standard, without_tables

import bnlatent as bl

METHODS = ("variational", "gibbs")


def against_exact():
    truths = {
        name: standard(name, 1, seed=1)[0] for name in ("alarm", "insurance", "hepar2", "child")
    }
    truths |= {"6 × 6 grid": grid(6), "10 causes, 40 findings": diagnosis(10, 40, 3)}
    rows = []
    for title, truth in truths.items():
        data, unseen = (bl.sample(truth, 5000, seed, missing=0.1) for seed in (1, 2))
        row, scores = [title], []
        for method in ("exact", *METHODS):
            options = {"prior": 0.5, "method": method, "progress": False}
            fit, seconds = timed(lambda o=options: bl.fit(without_tables(truth), data, **o))  # noqa: B023
            scores.append(bl.log_likelihood(fit.network, unseen).mean())
            row += [float(100 * (scores[-1] / scores[0] - 1))] * (method != "exact") + [seconds]
            if fit.elbo is not None:
                assert fit.elbo <= bl.log_likelihood(fit.network, data).sum()
        rows.append(row)
    header = ["network", "s: exact", "variational: % worse", "s", "gibbs: % worse", "s"]
    show("Held-out log-likelihood", header, rows)


def beyond_exact():
    rows = []
    for title, truth, size in (
        ("30 × 30 grid, tied", grid(30), 200),
        ("30 × 30 grid, untied", grid(30, tied=False), 2000),
        ("100 causes, 1,000 findings", diagnosis(100, 1000), 5000),
    ):
        full = bl.sample(truth, size, keep_hidden=True)
        data, blank = full.drop(columns=truth.hidden), without_tables(truth)
        for method in ("nothing hidden", *METHODS):
            options = (
                {"method": method, "data": data}
                if method in METHODS
                else {"data": full, "observed": truth.hidden}
            )
            fit, seconds = timed(lambda o=options: bl.fit(blank, progress=False, **o))  # noqa: B023
            errors = bl.diff(truth, fit.network)["distance"]
            figures = [
                float(each) for each in (errors.mean(), np.quantile(errors, 0.95), errors.max())
            ]
            rows.append(
                [title, size, method, *figures, round(seconds), fit.converged, len(fit.findings)]
            )
    header = ["network", "rows", "method", "mean", "95%", "most", "s", "converged", "findings"]
    show("Error of a table's row, from random starts", header, rows, 3)


if __name__ == "__main__":
    for part in (against_exact, beyond_exact):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
