"""One file for each kind of node."""

from bnlatent.families.base import Family, FamilyError, Level, Shape
from bnlatent.families.categorical import Categorical

__all__ = ["Categorical", "Family", "FamilyError", "Level", "Shape"]
