"""Formulas for the user's own SymPy, on which `evalf` is right in the far tails too.

SymPy rounds a function's argument to the digits asked for, so erfinv(1 - 1e-30) comes out infinite.
The classes here print and compare as SymPy's own, but take whatever precision the value needs.
"""

from typing import Any

import sympy as sp
from mpmath.libmp import prec_to_dps

from derive.arithmetic.functions import FUNCTIONS
from derive.arithmetic.precise import precise

_SATURATED = 6  # beyond this, erf is ±1 to all the digits of a float


class _Twin(sp.Basic):
    """Equal to the SymPy class of the same name, which is its last base."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self).__bases__[-1]) and self.args == other.args

    __hash__ = sp.Basic.__hash__


class _Sensitive(_Twin):
    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if self.free_symbols:
            return None
        return sp.Expr._from_mpmath(precise(self, {}, prec_to_dps(prec) + 3), prec)


class asin(_Sensitive, sp.asin): ...


class acos(_Sensitive, sp.acos): ...


class acosh(_Sensitive, sp.acosh): ...


class atanh(_Sensitive, sp.atanh): ...


class LambertW(_Sensitive, sp.LambertW): ...


class erfcinv(_Sensitive, sp.erfcinv): ...


class erf(_Twin, sp.erf):
    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        """Far out it is ±(1 - erfc), so that the ones of a difference cancel exactly."""
        if x.is_number and x.is_real and abs(x) > _SATURATED:
            return sp.sign(x) * (1 - sp.erfc(abs(x)))
        return super().eval(x)


class erfinv(_Sensitive, sp.erfinv):
    @classmethod
    def eval(cls, p: sp.Expr) -> sp.Expr | None:
        whole, rest = p.as_coeff_Add()
        if p.is_number and abs(whole) == 1 and rest.has(sp.erfc):
            return whole * erfcinv(-whole * rest)
        return super().eval(p)


class Piecewise(_Twin, sp.Piecewise):
    def _xreplace(self, rule: Any) -> tuple[sp.Expr, bool]:
        """As `subs` does, it skips the branches that are ruled out, which need not be real."""
        rows = []
        for value, condition in self.args:
            if (holds := condition.xreplace(rule)) is not sp.false:
                rows.append((value.xreplace(rule), holds))
            if holds is sp.true:
                break
        if not rows or rows[0][1] is sp.true:
            return rows[0][0] if rows else sp.nan, True
        return Piecewise(*rows, evaluate=False), True


_TWINS = {
    twin.__bases__[-1]: twin
    for twin in (asin, acos, acosh, atanh, LambertW, erf, erfinv, erfcinv, Piecewise)
}
FUNCTIONS.update({twin: FUNCTIONS[plain] for plain, twin in _TWINS.items() if plain in FUNCTIONS})


def twin_of(function: type) -> type:
    return _TWINS.get(function, function)
