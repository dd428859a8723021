"""Timing and printing that the benchmarks share."""

import time

import bnlatent as bl
from bnlatent.reporting.text import aligned


def timed(call):
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def seconds(call, repeats=1):
    """The quickest of some calls."""
    return min(timed(call)[1] for _ in range(repeats))


def per_iteration(run, few, many, repeats=1):
    """The cost of one more iteration of run(iterations), which leaves out all set-up."""
    return (seconds(lambda: run(many), repeats) - seconds(lambda: run(few), repeats)) / (many - few)


def our_iteration(network, data, many=41, repeats=3, **options):
    """One textbook iteration, E-step and M-step, through the public interface."""

    def run(iterations):
        settings = {"starts": 1, "accelerate": False, "tol": 0, "progress": False}
        return bl.fit(network, data, max_iter=iterations, **settings, **options)

    run(1)
    return per_iteration(run, 1, many, repeats)


def show(title, header, rows, decimals=2):
    print(f"\n{title}\n{aligned([header, *rows], decimals)}", flush=True)
