"""Keeps SymPy from multiplying out a number under a root of very high degree.

SymPy writes 24^1.87654321 as the 10^8-th root of an integer with millions of digits. That is one
integer operation, which no time limit can interrupt, and it recurs whenever the expression is
rebuilt. A fitted shape such as k = 1.87654321 is ordinary input, so such a power is left as it is.
"""

import math

import sympy as sp

_MAX_RADICAND_DIGITS = 100


def leave_high_roots_alone() -> None:
    multiply_out = sp.Integer._eval_power

    def power(base: sp.Integer, exponent: sp.Expr) -> sp.Expr | None:
        is_root = exponent.is_Rational and exponent.q > 2 and abs(base.p) > 1
        if is_root and exponent.q > _MAX_RADICAND_DIGITS / math.log10(abs(base.p)):
            if base < 0:
                return (-1) ** exponent * (-base) ** exponent
            whole = exponent.p // exponent.q  # products rely on what is left lying between 0 and 1
            return base**whole * sp.Pow(base, exponent - whole, evaluate=False) if whole else None
        return multiply_out(base, exponent)

    sp.Integer._eval_power = power
