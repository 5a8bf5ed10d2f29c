"""A verified table of a quantile function, indexed by the bits of the tail probability.

The exponent and leading mantissa bits of v = min(u, 1 - u) pick a cell with no search, so cells
shrink geometrically into each tail. A cell that one polynomial does not fit is split, and the next
bits pick among its parts.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from samplers.cells import SHARE, fit, horner, nodes
from samplers.law import Array, Law

MANTISSA = 52
HALF = np.float64(0.5).view(np.uint64)  # less the bits of v, this counts the floats from v to 1/2


@dataclass(frozen=True)
class Layout:
    """The shape of a table. The defaults are for speed, and are what the compiled loop expects."""

    degree: int = 5
    bits: int = 6  # each halving of v has 2**bits cells
    octaves: int = 21  # the table ends at v = 2**-(octaves + 1)
    parts: int = 4  # of a cell that is split; a power of two
    splits: int = 6  # one within another
    cells: int = 40_000  # splitting stops here, and the law serves what is left

    @property
    def roots(self) -> int:
        """The number of cells before any is split, in both tails together."""
        return 2 * self.octaves << self.bits


FAST = Layout()


@dataclass(frozen=True)
class Table:
    """Row i holds a polynomial in t, for the tail probabilities top[i] - t * width[i].

    The first rows alternate between the lower and the upper tail, from v = 1/2 outwards. A row
    whose constant is NaN has no polynomial: its next entry is the row of its first part, or 0 if
    the law must be asked. Row `layout.roots` is of that kind, and catches all that is out of range.
    """

    layout: Layout
    rows: Array
    top: Array
    width: Array
    upper: NDArray[np.bool_]
    ends: tuple[float, float]
    error: float

    def look_up(self, u: Array, from_above: bool, out: Array) -> NDArray[np.intp]:
        """Write the quantiles of `u` to `out`, and return the places that the law must fill."""
        layout, shift = self.layout, MANTISSA - self.layout.bits
        key = HALF - np.minimum(u, 1 - u).view(np.uint64)
        t = (key & (2**shift - 1)).view(np.int64) * 2.0**-shift
        row = (key >> shift << 1).view(np.int64)
        row += u <= 0.5 if from_above else u > 0.5
        cells = self.rows.take(np.minimum(row, layout.roots, out=row), axis=0)
        odd = inside = np.flatnonzero(np.isnan(cells[:, 0]))
        while (inside := inside[cells[inside, 1] > 0]).size:
            t[inside], part = np.modf(t[inside] * layout.parts)
            cells[inside] = self.rows[(cells[inside, 1] + part).astype(np.intp)]
            inside = inside[np.isnan(cells[inside, 0])]
        np.clip(horner(cells.T, t), *self.ends, out=out)
        return odd[np.isnan(out[odd])]

    def pieces(self, upper: bool) -> tuple[Array, Array, Array]:
        """The tops, widths and coefficients of one tail's polynomials, from v = 1/2 outwards."""
        chosen = np.flatnonzero((self.upper == upper) & ~np.isnan(self.rows[:, 0]))
        chosen = chosen[np.argsort(-self.top[chosen])]
        return self.top[chosen], self.width[chosen], self.rows[chosen]


def build_table(
    law: Law, tolerance: float, layout: Layout = FAST, dtype: DTypeLike = np.float64
) -> Table:
    """Tabulate one distribution, to `tolerance` when the polynomials are evaluated in `dtype`."""
    allowed = max(SHARE * tolerance, 2 * float(np.finfo(dtype).eps))
    index = np.arange(layout.roots + 2, dtype=np.uint64)
    edges = (HALF - (index >> 1 << MANTISSA - layout.bits)).view(np.float64)
    top, width, upper = edges[:-2], edges[:-2] - edges[2:], index[:-2] % 2 == 1
    levels, count, worst = [], layout.roots + 1, 0.0
    for depth in range(layout.splits + 1):
        rows, error = fit(law, top - nodes(layout.degree) * width, upper, dtype)
        rows = rows.astype(np.float64)
        # Across so narrow a cell, the value at its top is right in tail probability.
        narrow = (error > allowed) & (width <= allowed * top)
        rows[narrow, 1:], error[narrow] = 0, (width / top)[narrow]
        failed = np.flatnonzero(error > allowed)
        worst = np.max(error, initial=worst, where=error <= allowed)
        room = max(layout.cells - count, 0) // layout.parts if depth < layout.splits else 0
        split = failed[np.argsort(-width[failed], kind="stable")][:room]  # the likeliest first
        rows[failed], rows[failed, 0] = 0, np.nan
        rows[split, 1] = count + layout.parts * np.arange(split.size)
        levels.append((rows, top, width, upper))
        if not split.size:
            break
        count += layout.parts * split.size
        top, width, upper = (np.repeat(a[split], layout.parts) for a in (top, width, upper))
        width = width / layout.parts
        top = top - width * (np.arange(top.size) % layout.parts)
    catch_all = [np.nan] + [0] * layout.degree, 0, 0, False
    rows, top, width, upper = (
        np.insert(np.concatenate(column), layout.roots, entry, axis=0)
        for column, entry in zip(zip(*levels, strict=True), catch_all, strict=True)
    )
    ends = float(law.lower), float(law.upper)
    return Table(layout, np.ascontiguousarray(rows), top, width, upper, ends, float(worst))
