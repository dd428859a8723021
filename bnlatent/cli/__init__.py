"""The command line. Commands import what they need when they run, so that each starts quickly."""

from bnlatent.cli import learning, networks, using
from bnlatent.cli.common import main

__all__ = ["learning", "main", "networks", "using"]
