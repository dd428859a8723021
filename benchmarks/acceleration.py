"""E-steps with and without acceleration, from the same start to the same likelihood."""

import numpy as np
from timing import show
from workload import standard, without_tables

import bnlatent as bl

SAME_OPTIMUM = 0.5


def ratios(name):
    """Starts from which the two end at different optima say nothing of speed, and are left out."""
    truth, data = standard(name, 5000, hidden_share=0.1)
    for seed in range(10):
        settings = {"starts": 1, "seed": seed, "tol": 1e-7, "max_iter": 3000, "progress": False}
        fits = [
            bl.fit(without_tables(truth), data, accelerate=a, **settings) for a in (False, True)
        ]
        low, high = sorted(fit.log_likelihood for fit in fits)
        if high - low < SAME_OPTIMUM:
            slow, quick = (np.argmax(np.array(fit.history) >= low - 1e-6) for fit in fits)
            yield float(slow / quick)


if __name__ == "__main__":
    found = {name: list(ratios(name)) for name in ("alarm", "insurance", "hepar2", "win95pts")}
    found["all"] = [ratio for each in found.values() for ratio in each]
    rows = [[name, len(each), float(np.median(each or np.nan))] for name, each in found.items()]
    show("Plain E-steps over accelerated ones", ["network", "starts", "median"], rows)
