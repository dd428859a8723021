"""The built wheel, used from outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def test_the_main_job_runs_from_a_wheel_that_cannot_be_written_to(tmp_path):
    site = tmp_path / "site"
    zipfile.ZipFile(next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path)))).extractall(site)
    for folder in [path for path in site.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # permissions would not stop root
    settings = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(site) in run("-c", "import bnlatent; print(bnlatent.__file__)")
    run("-m", "bnlatent", "sample", "heart-truth", "500", "-o", "heart.csv")
    fitted = json.loads(run("-m", "bnlatent", "fit", "heart-hidden", "heart.csv", "--json"))
    assert (fitted["parameters"], fitted["converged"]) == (17, True)
    run("-m", "bnlatent", "report", "heart-hidden", "heart.csv", "--draws", "0")
    assert "Findings" in (tmp_path / "report.html").read_text(encoding="utf-8")
