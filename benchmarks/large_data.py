"""Fifty million rows of alarm from a folder of Parquet files, under a cap on memory.

The fit runs in a process of its own, which is killed if its resident memory passes the cap.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import psutil
from timing import show, timed
from workload import standard, without_tables

import bnlatent as bl
from bnlatent.learning.monitor import Monitor
from bnlatent.support.handles import opened

FILES, ROWS = 50, 1_000_000
CAP = 1200 * 2**20
TRUTH = standard("alarm", 1)[0]


def measure(data):
    """Seconds of set-up, and of one iteration."""
    marks, count_iteration = [time.perf_counter()], Monitor.count_iteration

    def marking(monitor, model, step):
        count_iteration(monitor, model, step)
        marks.append(time.perf_counter())

    Monitor.count_iteration = marking
    fit = bl.fit(TRUTH, data, starts=1, accelerate=False, tol=0, max_iter=20, progress=False)
    Monitor.count_iteration = count_iteration
    return marks[1] - marks[0], (marks[-1] - marks[1]) / 20, fit.log_likelihood


def capped(folder):
    command = [sys.executable, __file__, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        watched, peak = psutil.Process(child.pid), 0
        while child.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            if peak > CAP:
                child.kill()
                raise SystemExit("The fit passed the cap.")
            time.sleep(0.005)
        return json.loads(child.stdout.read()), peak


if __name__ == "__main__" and sys.argv[1:]:
    frame = dd.read_parquet(sys.argv[1])
    figures = measure(frame)
    fit, seconds = timed(lambda: bl.fit(without_tables(TRUTH), frame, progress=False))
    print(json.dumps([*figures, seconds, fit.log_likelihood, fit.converged]))
elif __name__ == "__main__":
    bl.fit(TRUTH, bl.sample(TRUTH, 1000, missing=0.1), starts=1)  # compiles
    with tempfile.TemporaryDirectory() as folder:
        for part in range(FILES):
            bl.sample(TRUTH, ROWS, part, 0.1).to_parquet(Path(folder) / f"{part:02}.parquet")
        (*ours, whole, reached, converged), peak = capped(folder)
        data = pd.read_parquet(folder)
    theirs = measure(data)
    rows = [["in memory", *theirs, None], ["Dask, no cluster", *ours, peak >> 20]]
    show("Alarm", ["data", "s: set-up", "iteration", "log-likelihood", "peak MB"], rows, 3)
    print(f"The frame takes {data.memory_usage().sum() >> 20:,} MB as categoricals.")
    print(f"Speed, of that in memory: {theirs[1] / ours[1]:.0%}")
    print(f"The default fit: {whole:.0f} s, {reached:,.1f}, converged: {converged}")
    cells = sum(block.table.size for block in opened(TRUTH).blocks())
    print(f"Theta, or one partition's counts: {cells} cells, {8 * cells:,} bytes")
