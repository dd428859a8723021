"""Whole processes, against importing pgmpy; and the one-time compilation."""

import os
import subprocess
import sys
import tempfile

from timing import seconds, show


def process(*arguments, repeats=5, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env=environment), repeats
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/heart.csv"
        process("-m", "bnlatent", "sample", "heart-truth", "5000", "-o", data, repeats=1)
        fit = ("-m", "bnlatent", "fit", "heart-hidden", data)
        times = {
            "import pgmpy.models": process("-c", "import pgmpy.models"),
            "bnlatent fit": process(*fit),
            "bnlatent count": process("-m", "bnlatent", "count", "heart-hidden"),
            "the first fit, which compiles": process(*fit, repeats=1, NUMBA_CACHE_DIR=folder),
        }
    rows = [[name, time, time / times["import pgmpy.models"]] for name, time in times.items()]
    show("Whole processes", ["", "s", "ratio"], rows)
