"""Compiled kernels follow their sources, and need no folder to be kept in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bnlatent as bl

FILES = {
    "amount.py": "AMOUNT = 1\n",
    "helper.py": (
        "from bnlatent.amount import AMOUNT\nfrom bnlatent.support.compiled import part\n"
        "@part\ndef raised(x):\n    return x + AMOUNT\n"
    ),
    "caller.py": (
        "from bnlatent.helper import raised\nfrom bnlatent.support.compiled import kernel\n"
        "@kernel\ndef call(x):\n    return raised(x)\n"
    ),
}


@pytest.fixture
def install(tmp_path):
    """A copy of the package with a kernel, its helper and a constant in three files."""
    package = tmp_path / "bnlatent"
    shutil.copytree(Path(bl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (package / name).write_text(text)
    return package


def called(package, **settings):
    """What the kernel gives for 10 in a new process, and whether it was compiled there."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", "from bnlatent.caller import call; print(call(10))"],
        cwd=package.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": ""} | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), "compiling" in done.stderr


def test_a_change_in_another_file_compiles_the_kernel_again(install):
    assert called(install) == (11, True)
    assert called(install) == (11, False)
    (install / "helper.py").write_text(FILES["helper.py"].replace("x +", "x -"))
    assert called(install) == (9, True)
    (install / "amount.py").write_text("AMOUNT = 5\n")
    assert called(install) == (5, True)
    assert len(list(install.glob("__pycache__/caller.*.nbi"))) == 1


def test_kernels_run_with_nowhere_to_keep_them(install):
    blocked = install / "__pycache__"
    blocked.touch()  # permissions would not stop root
    assert called(install, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (11, True)
