"""Keeps SymPy from multiplying out enormous powers, which no time limit can interrupt.

SymPy writes 24^1.87654321 as the 10^8-th root of an integer with millions of digits, and does so
again whenever the expression is rebuilt. A fitted shape such as k = 1.87654321 is ordinary input,
so such a root is left as it is. A huge whole power cannot be left, so under a deadline it fails.
"""

import math
from collections.abc import Callable

import sympy as sp

from derive.deadline import is_running

_MAX_RADICAND_DIGITS = 100
_MAX_DIGITS = 50_000

Power = Callable[[sp.Rational, sp.Expr], sp.Expr | None]


def guard_powers() -> None:
    for kind in (sp.Integer, sp.Rational):
        kind._eval_power = _guarded(kind._eval_power)


def _guarded(multiply_out: Power) -> Power:
    def power(base: sp.Rational, exponent: sp.Expr) -> sp.Expr | None:
        digits = math.log10(max(abs(base.p), base.q))
        if not exponent.is_Rational or not digits:
            return multiply_out(base, exponent)
        if abs(exponent.p) // exponent.q > _MAX_DIGITS / digits and is_running():
            raise OverflowError("a power has too many digits")
        if base.q > 1 or exponent.q <= max(2, _MAX_RADICAND_DIGITS / digits):
            return multiply_out(base, exponent)
        whole = exponent.p // exponent.q  # products rely on what is left lying between 0 and 1
        return base**whole * sp.Pow(base, exponent - whole, evaluate=False) if whole else None

    return power
