"""Inverses of the incomplete beta function that take one Newton step more than the library's.

SciPy's stop at eight digits now and then: beside a = 1, and beside the median where a = b.
"""

import sympy as sp

from derive.arithmetic.program import Program
from derive.code.listing import Routine, call, cases, local, number

TRUSTED_STEP = 1e-4  # of the distance to an end; a longer step would not be small to second order


def _polished(tail: str, sign: int) -> Routine:
    a, b, p, x = map(local, "abpx")
    log_beta, density, step = map(local, ["log_beta", "density", "step"])
    lines = (
        (x, call(f"rough_{tail}inv", a, b, p)),
        (log_beta, call("betaln", a, b)),
        (density, call("exp", (a - 1) * sp.log(x) + (b - 1) * call("log1p", -x) - log_beta)),
        (step, sign * (p - call(tail, a, b, x)) / density),
    )
    is_short = call("abs", step) < number(TRUSTED_STEP) * x * (1 - x)
    body = Program(lines, cases((x + step, is_short), otherwise=x))
    return Routine(f"{tail}inv", (a, b, p), body, "The library's inverse, and one Newton step.")


POLISHED = {each.name: each for each in (_polished("betainc", 1), _polished("betaincc", -1))}
