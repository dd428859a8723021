"""The command line. Commands import what they need when they run, so that each starts quickly."""

from bnlatent.cli import assessing, learning, networks, using
from bnlatent.cli.common import main

__all__ = ["assessing", "learning", "main", "networks", "using"]
