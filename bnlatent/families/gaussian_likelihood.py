"""The E-step of a Gaussian node."""

import numpy as np
import pandas as pd

from bnlatent.families import gaussian_kernels as kernels
from bnlatent.families.likelihood import Likelihood, Observations
from bnlatent.families.shapes import Shape
from bnlatent.support.arrays import Floats, Ints


class Densities(Likelihood):
    def __init__(self, width: int, is_full: bool, shape: Shape, seen: Observations) -> None:
        self.cost = 4 + width * (width + 3 if is_full else 3) // 6
        self._values = np.ascontiguousarray(seen.values)
        self._base, self._offsets = seen.settings(shape)
        self._kinds = self._base
        blank = np.isnan(self._values)
        for byte in np.packbits(blank, axis=1).T if blank.any() else ():
            self._kinds = pd.factorize(self._kinds * 256 + byte)[0]
        self._runs: dict[tuple[int, int], tuple[Ints, Ints]] = {}

    def _given(self, table: Floats, rows: slice) -> tuple[Floats, Ints, Ints, Ints, Ints, Floats]:
        if (rows.start, rows.stop) not in self._runs:
            order = np.argsort(self._kinds[rows], kind="stable")
            edges = np.flatnonzero(np.diff(self._kinds[rows][order], prepend=-1, append=-1))
            self._runs[rows.start, rows.stop] = order, edges
        order, edges = self._runs[rows.start, rows.stop]
        return self._values[rows], order, edges, self._base[rows], self._offsets, table

    def write_logs(self, table: Floats, rows: slice, out: Floats) -> None:
        kernels.write_logs(*self._given(table, rows), out)

    def gather(self, table: Floats, rows: slice, flows: Floats) -> Floats:
        totals = np.zeros((len(table), table.shape[1] + 1))
        kernels.gather(*self._given(table, rows), flows, totals)
        return totals

    def completed(self, table: Floats, chances: Floats) -> Floats:
        values = np.nan_to_num(self._values)
        kernels.fill_blanks(*self._given(table.copy(), slice(0, len(values))), chances, values)
        return np.asarray(values)
