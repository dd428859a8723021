"""No result takes the place of a file that could not be made again."""

import gzip
import re
from pathlib import Path

import pytest

import bnlatent as bl

pytestmark = pytest.mark.filterwarnings("ignore::bnlatent.BnlatentWarning")

TYPED = "# from the clinic\nnodes:\n  fatigue: {states: [no, yes]}\n"
FIT = "fit heart-hidden data.csv --starts 1"


@pytest.fixture(autouse=True)
def data(run):
    run("sample", "heart-truth", 100, "-o", "data.csv")


@pytest.mark.parametrize(
    "arguments",
    [
        "fit typed.yaml data.csv -o typed.yaml",
        "fit typed.yaml data.csv -o link.yaml",
        "fit typed.yaml data.csv --checkpoint typed.yaml",
        "query typed.yaml fatigue --data data.csv --checkpoint hard.yaml",
        f"{FIT} -o typed.yaml",
        f"{FIT} --checkpoint link.yaml",
        "convert heart-truth hard.yaml",
        "report heart-hidden data.csv -o typed.yaml",
        "report heart-hidden data.csv --tables .",
        "report heart-hidden data.csv --tables typed.yaml",
        "sample heart-truth -o estimates.csv",
        "predict heart-truth data.csv -o estimates.csv",
        "compare heart-truth heart-hidden -o estimates.csv",
    ],
)
def test_a_typed_network_is_kept(run, arguments):
    Path("typed.yaml").write_text(TYPED)
    Path("link.yaml").symlink_to("typed.yaml")
    Path("estimates.csv").symlink_to("typed.yaml")
    Path("hard.yaml").hardlink_to("typed.yaml")
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert Path("typed.yaml").read_text() == Path("hard.yaml").read_text() == TYPED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("faulty.yaml", b"nodes:\n  a: {states: [x, y\n"),
        ("wide.yaml", TYPED.encode("utf-16")),
        ("packed.yaml.gz", gzip.compress(TYPED.encode(), mtime=0)),
        ("bare", TYPED.encode()),
        ("a.bif", b"variable a { type discrete [2] {x, y}; }"),
        ("a.net", b'node a\n{ states = ("x" "y"); }'),
        ("a.uai", b"BAYES 1 2 1 1 0 2 0.5 0.5 # a coin"),
        ("a.xdsl", b'<smile><extensions><genie app="GeNIe 4"/></extensions></smile>'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_networks_of_any_kind_are_kept(run, name, content):
    Path(name).write_bytes(content)
    assert "delete the file" in run("convert", "heart-truth", name).stderr
    assert Path(name).read_bytes() == content


@pytest.mark.parametrize("suffix", [".yaml", ".yaml.gz", ".bif", ".net", ".xml", ".xdsl", ".uai"])
def test_a_command_replaces_its_own_network(run, suffix):
    for _ in range(2):
        assert run(*FIT.split(), "-o", f"out{suffix}").exit_code == 0


def test_every_example_that_we_saved_can_be_replaced(run):
    from bnlatent.formats.files import example_files

    for name in [*example_files(), "heart-truth"]:
        assert run("convert", name, "out.yaml").exit_code == 0, name


@pytest.mark.parametrize(
    "arguments",
    [
        f"{FIT} --checkpoint out.yaml -o out.yaml",
        "fit expert.xdsl data.csv --confidence 5 --starts 1 -o learned.xdsl",
        "report heart-hidden data.csv --starts 1 --draws 0 --tables tables",
        "diff heart-truth heart-truth -o changes.csv",
    ],
)
def test_commands_can_be_run_again(run, truth, arguments):
    bl.save(truth, "expert.xdsl")
    text = Path("expert.xdsl").read_text()
    Path("expert.xdsl").write_text(re.sub("(?s)<extensions>.*</extensions>", "", text))
    for _ in range(2):
        assert run(*arguments.split()).exit_code == 0


def test_a_result_that_was_edited_is_kept(run):
    run(*FIT.split(), "-o", "out.yaml")
    Path("out.yaml").write_text("# checked\n" + Path("out.yaml").read_text())
    assert run(*FIT.split(), "-o", "out.yaml").exit_code == 2


def test_a_read_only_file_is_kept(run, truth, heart):
    bl.save(heart, "net.yaml")
    Path("link.yaml").symlink_to("net.yaml")
    before = {path: path.read_bytes() for path in map(Path, ("net.yaml", "data.csv"))}
    for path in before:
        path.chmod(0o444)
    for name in ("net.yaml", "link.yaml"):
        with pytest.raises(bl.BnlatentError, match="read-only"):
            bl.save(truth, name)
    assert "read-only" in run("sample", "heart-truth", "-o", "data.csv").stderr
    assert before == {path: path.read_bytes() for path in before}
