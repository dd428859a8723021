"""Loading and saving networks, and the examples that ship with the package."""

from pathlib import Path

from bnlatent.formats import yaml_file
from bnlatent.network.network import Network, require_network
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError, about, suggestion
from bnlatent.support.files import PathLike, reading, replacing


def load(path: PathLike) -> Network:
    """Read a network from a file."""
    with reading(path), Path(path).open(encoding="utf-8-sig") as file:
        text = file.read(limits.FILE_BYTES + 1)
    with about(path):
        if len(text) > limits.FILE_BYTES:
            raise BnlatentError(f"the file passes the limit of {limits.FILE_BYTES >> 20} MB.")
        return yaml_file.read(text)


def save(network: Network, path: PathLike) -> None:
    """Write a network to a file. A failure leaves any earlier file as it was."""
    require_network(network)
    text = yaml_file.write(network)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def example_files() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    installed = package / "networks"  # in a checkout the folder lies beside the package
    folder = installed if installed.is_dir() else package.parent / "networks"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def example(name: str) -> Network:
    """One of the networks that `bnlatent examples` lists."""
    files = example_files()
    if name not in files:
        raise BnlatentError(f"There is no example {name!r}. {suggestion(name, files, 'examples')}")
    return load(files[name])
