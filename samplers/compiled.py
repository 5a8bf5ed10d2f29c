"""The inner loop of a table's look-up, compiled by Numba. It gives the same bits as NumPy does."""

import numba
import numpy as np
from numpy.typing import NDArray

from samplers.law import Array
from samplers.table import FAST, HALF, MANTISSA, Table

DEGREE, PARTS, ROOTS = FAST.degree, FAST.parts, np.uint64(FAST.roots)
SHIFT = np.uint64(MANTISSA - FAST.bits)
REST = np.uint64(2 ** int(SHIFT) - 1)
STEP = 2.0 ** -int(SHIFT)


def look_up(table: Table, u: Array, from_above: bool, out: Array) -> NDArray[np.intp]:
    """`Table.look_up`, for a table of the default layout."""
    missed = np.empty(u.size, np.intp)
    return missed[: _look_up(table.rows.ravel(), *table.ends, u, from_above, out, missed)]


@numba.njit(nogil=True)
def _look_up(rows, lower, upper, u, from_above, out, missed):
    count = 0
    W = np.uint64(DEGREE + 1)
    for i in range(u.size):
        key = HALF - np.float64(min(u[i], 1 - u[i])).view(np.uint64)
        t = np.int64(key & REST) * STEP
        row = min(np.uint64(2) * (key >> SHIFT) + np.uint64((u[i] > 0.5) != from_above), ROOTS) * W
        while np.isnan(rows[row]):
            if rows[row + np.uint64(1)] == 0:
                missed[count] = i
                count += 1
                break
            part = int(t * PARTS)
            t = t * PARTS - part
            row = np.uint64(rows[row + np.uint64(1)] + part) * W
        x = rows[row + np.uint64(DEGREE)]
        for power in range(DEGREE - 1, -1, -1):
            x = x * t + rows[row + np.uint64(power)]
        out[i] = min(max(x, lower), upper)
    return count
