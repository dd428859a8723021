"""One file for each kind of node."""

from bnlatent.families.base import Family, FamilyError, Knowledge, Level, Shape
from bnlatent.families.binomial import Binomial
from bnlatent.families.categorical import Categorical
from bnlatent.families.gaussian import Gaussian
from bnlatent.families.logit import Logit
from bnlatent.families.noisy import NoisyMax, NoisyOr
from bnlatent.families.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Categorical, NoisyOr, NoisyMax, Logit, Binomial, Poisson, Gaussian)
}

__all__ = ["FAMILIES", "Categorical", "Family", "FamilyError", "Knowledge", "Level", "Shape"]
