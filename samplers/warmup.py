"""When to turn from NumPy to the compiled loops. Both give the same bits.

Importing Numba and compiling cost about a second, once a process. A script that draws once should
not pay that, and one that goes on drawing should, so the work done so far decides.
"""

COMPILED_FROM = 2**24  # points, summed over the calls of this process
_SMALLEST_CALL = 2**16  # below this, the compiled loops cost more to set up than they save


class _Tally:
    points = 0


def is_worth_compiling(count: int) -> bool:
    """Count this call's points, and say whether the compiled loops should take them."""
    if count < _SMALLEST_CALL:
        return False
    _Tally.points += count
    return _Tally.points >= COMPILED_FROM
