"""Quantiles and draws of a law on the integers: a guide table for many draws, else the law."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from samplers.inversion import Inversion
from samplers.law import Array, Law, Mask
from samplers.uniform import SMALLEST

CELLS = 2**16
MOST_IN_CELL = 32  # outcomes; a cell with more is left to the law


class Guide:
    """[0, 1) in equal cells. Most lie within one outcome's interval, and so need no search."""

    def __init__(self, law: Law, edges: Array) -> None:
        """`edges` holds the quantiles at the ends of the cells."""
        with np.errstate(invalid="ignore"):
            spans = np.diff(edges)
        listed = (spans < MOST_IN_CELL) & (np.abs(edges[1:]) < 2**53)
        self.settled = np.where(listed & (spans == 0), edges[1:], np.nan)
        counts = np.where(listed & (spans > 0), spans + 1, 0).astype(np.intp)
        starts = np.cumsum(counts) - counts
        outcomes = np.repeat(edges[:-1], counts) + (
            np.arange(counts.sum()) - np.repeat(starts, counts)
        )
        tops = law.cdf(outcomes) if outcomes.size else outcomes
        tops[(starts + counts - 1)[counts > 0]] = 1  # a search ends with its cell
        self.starts = np.where(counts > 0, starts, outcomes.size)
        self.outcomes, self.tops = np.append(outcomes, np.nan), np.append(tops, 1)

    def look_up(self, u: Array, out: Array) -> NDArray[np.intp]:
        """Write the outcomes of uniforms to `out`, and return the places that the law must fill."""
        cells = (u * CELLS).astype(np.intp)
        self.settled.take(cells, out=out, mode="clip")
        unsettled = np.flatnonzero(np.isnan(out))
        u, rows = u[unsettled], self.starts[cells[unsettled]]
        moving = np.flatnonzero(u > self.tops[rows])
        while moving.size:
            rows[moving] += 1
            moving = moving[u[moving] > self.tops[rows[moving]]]
        out[unsettled] = found = self.outcomes[rows]
        return unsettled[np.isnan(found)]


class GuidedInversion(Inversion):
    @cached_property
    def guide(self) -> Guide:
        u = np.clip(np.linspace(0, 1, CELLS + 1), SMALLEST, np.nextafter(1, 0))
        return Guide(self.law, self.direct(u, False))

    def one(self, u: float, from_above: bool) -> np.float64:
        return self.direct(np.array([u]), from_above)[0]

    def many(self, u: Array, from_above: bool) -> Array:
        return self.direct(u, from_above)

    def _tails(self, u: Array, from_above: bool) -> tuple[Array, Mask]:
        # Allow for the rounding of u, so that 5/6 counts as the end of a die's fifth interval.
        tail, upper = super()._tails(u, from_above)
        slack = -(2.0**-54) if from_above else 2.0**-54
        return np.where((u > 0.5) & (u < 1), tail + slack, tail), upper

    def _look_up(self, u: Array, from_above: bool, out: Array, compiled: bool) -> NDArray[np.intp]:
        return self.guide.look_up(u, out)
