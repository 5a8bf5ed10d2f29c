"""The look-up in a table, compiled by Numba. It gives the same bits as `Table.look_up` does.

Indices are unsigned throughout, which spares Numba's test for negative ones.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from samplers.law import Array
from samplers.table import DEGREE, HALF, PARTS, ROOTS, SHIFT, Table

ONE, ROW, FLOATS_IN_CELL = np.uint64(1), np.uint64(DEGREE + 1), np.uint64(2**SHIFT)


def look_up(table: Table, u: Array, from_above: bool, out: Array) -> NDArray[np.intp]:
    """The same as `table.look_up(u, from_above, out)`."""
    starts, missed = np.empty(u.size, np.uint32), np.empty(u.size, np.intp)
    return missed[: _look_up(table.rows.ravel(), *table.ends, u, from_above, out, starts, missed)]


@numba.njit(inline="always")
def _place(u: float, from_above: bool) -> tuple[np.uint64, float]:
    """Where the row of u's cell starts, and t within that cell."""
    key = HALF - np.float64(min(u, 1 - u)).view(np.uint64)
    row = (key >> np.uint64(SHIFT) << ONE) + np.uint64((u > 0.5) != from_above)
    return min(row, np.uint64(ROOTS)) * ROW, np.int64(key & FLOATS_IN_CELL - ONE) / FLOATS_IN_CELL


@numba.njit(inline="always")
def _horner(rows: Array, start: np.uint64, t: float) -> float:
    x = rows[start + np.uint64(DEGREE)]
    for power in range(DEGREE - 1, -1, -1):
        x = x * t + rows[start + np.uint64(power)]
    return x


@numba.njit(nogil=True, error_model="numpy")
def _look_up(
    rows: Array,
    lower: float,
    upper: float,
    u: Array,
    from_above: bool,
    out: Array,
    starts: NDArray[np.uint32],
    missed: NDArray[np.intp],
) -> int:
    # In separate loops, all but the reading of rows becomes vector code: twice as fast as one.
    for i in range(u.size):
        starts[i], out[i] = _place(u[i], from_above)
    for i in range(u.size):
        out[i] = _horner(rows, np.uint64(starts[i]), out[i])
    unfinished = count = 0
    for i in range(u.size):
        x = out[i]
        unfinished += np.isnan(x)
        out[i] = lower if x < lower else upper if x > upper else x
    for i in range(u.size if unfinished else 0):
        if np.isnan(out[i]):
            start, t = _place(u[i], from_above)
            while np.isnan(rows[start]) and rows[start + ONE]:
                part = int(t * PARTS)
                start, t = np.uint64(rows[start + ONE] + part) * ROW, t * PARTS - part
            out[i] = min(max(_horner(rows, start, t), lower), upper)
            missed[count] = i
            count += np.isnan(rows[start])
    return count
