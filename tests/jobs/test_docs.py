"""Runs the examples in the docs. In expected output, `...` stands for anything."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import bnlatent as bl

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, run):
    text, names = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text):
        assert (page.parent / target).exists(), target
    for language, body in BLOCK.findall(text):
        if language == "yaml":  # a first line such as `# tests.yaml` names the file for later use
            named = re.match(r"# (\S+\.yaml)\n", body)
            path = Path(named[1] if named else "example.yaml")
            path.write_text(body, encoding="utf-8")
            bl.load(path)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        elif language == "console":
            for command, expected in re.findall(
                r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE
            ):
                result = run(*shlex.split(command)[1:])
                shown = result.stdout if result.exit_code == 0 else result.stderr
                assert doctest.OutputChecker().check_output(expected or "...", shown, FLAGS), shown
                assert result.exit_code == 0 or expected
