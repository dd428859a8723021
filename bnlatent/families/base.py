"""A kind of node. A new one overrides only what differs from the defaults on its three sides."""

from dataclasses import dataclass

from bnlatent.families.declaration import Declaration
from bnlatent.families.likelihood import Distribution
from bnlatent.families.tables import Table


@dataclass(frozen=True)
class Family(Declaration, Distribution, Table):
    pass
