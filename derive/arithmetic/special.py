"""The special functions that SymPy lacks, named and ordered as in `scipy.special` if there."""

from typing import Any

import sympy as sp
from mpmath.libmp import prec_to_dps


class _Special(sp.Function):
    is_extended_real = True
    at_ends: tuple[tuple[sp.Expr, sp.Expr], ...] = ()  # (last argument, value)
    undoes: type | None = None

    @classmethod
    def eval(cls, *args: sp.Expr) -> sp.Expr | None:
        if args[-1].func is cls.undoes and args[-1].args[:-1] == args[:-1]:
            return args[-1].args[-1]
        return next((value for end, value in cls.at_ends if args[-1] == end), None)

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        from derive.arithmetic.precise import precise

        if self.free_symbols:
            return None
        return sp.Expr._from_mpmath(precise(self, {}, prec_to_dps(prec) + 3), prec)

    def slope(self) -> sp.Expr:
        """The derivative with respect to the last argument."""
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self.slope() if argindex == len(self.args) else super().fdiff(argindex)


_WORKED_OUT = 20
_0, _1, _oo = sp.S.Zero, sp.S.One, sp.S.Infinity


def complete_gamma(a: sp.Expr) -> sp.Expr:
    """Γ(a), worked out only where that is short."""
    return sp.gamma(a, evaluate=bool(a.is_Number and a < _WORKED_OUT))


def complete_beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """B(a, b), worked out only where that is short."""
    if (2 * a).is_Integer and (2 * b).is_Integer and a + b < _WORKED_OUT:
        return sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)
    return sp.beta(a, b, evaluate=False)


class gammainc(_Special):
    """P(a, x), the regularised lower incomplete gamma function."""

    nargs = 2
    at_ends = ((_0, _0), (_oo, _1))

    def slope(self) -> sp.Expr:
        a, x = self.args
        return x ** (a - 1) * sp.exp(-x) / complete_gamma(a)


class gammaincc(_Special):
    """Q(a, x) = 1 - P(a, x)."""

    nargs = 2
    at_ends = ((_0, _1), (_oo, _0))

    def slope(self) -> sp.Expr:
        return -gammainc(*self.args).slope()


class gammaincinv(_Special):
    """The x at which P(a, x) = p."""

    nargs = 2
    at_ends = ((_0, _0), (_1, _oo))
    undoes = gammainc

    def slope(self) -> sp.Expr:
        return 1 / gammainc(self.args[0], self).slope()


class gammainccinv(_Special):
    """The x at which Q(a, x) = q."""

    nargs = 2
    at_ends = ((_0, _oo), (_1, _0))

    def slope(self) -> sp.Expr:
        return 1 / gammaincc(self.args[0], self).slope()


class betainc(_Special):
    """I_x(a, b), the regularised incomplete beta function."""

    nargs = 3
    at_ends = ((_0, _0), (_1, _1))

    def slope(self) -> sp.Expr:
        a, b, x = self.args
        return x ** (a - 1) * (1 - x) ** (b - 1) / complete_beta(a, b)

    # SymPy's printers go by class name, and would take this for their four-argument betainc.
    def _latex(self, printer: Any, exp: str | None = None) -> str:
        a, b, x = map(printer._print, self.args)
        call = rf"I_{{{x}}}\left({a}, {b}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"

    def _numpycode(self, printer: Any) -> str:
        arguments = ", ".join(map(printer._print, self.args))
        return f"{printer._module_format('scipy.special.betainc')}({arguments})"


class betaincc(_Special):
    """1 - I_x(a, b)."""

    nargs = 3
    at_ends = ((_0, _1), (_1, _0))

    def slope(self) -> sp.Expr:
        return -betainc(*self.args).slope()


class betaincinv(_Special):
    """The x at which I_x(a, b) = p."""

    nargs = 3
    at_ends = ((_0, _0), (_1, _1))
    undoes = betainc

    def slope(self) -> sp.Expr:
        return 1 / betainc(*self.args[:2], self).slope()


class betainccinv(_Special):
    """The x at which 1 - I_x(a, b) = q."""

    nargs = 3
    at_ends = ((_0, _1), (_1, _0))

    def slope(self) -> sp.Expr:
        return 1 / betaincc(*self.args[:2], self).slope()


class wrightomega(_Special):
    """W(e^z), which stays in range where e^z overflows."""

    nargs = 1
    at_ends = ((-_oo, _0), (_oo, _oo))

    def slope(self) -> sp.Expr:
        return self / (1 + self)


# Only stable forms hold the functions below, so the algebra never needs their slopes.


class exprel(_Special):
    """(e^x - 1) / x."""

    nargs = 1


class erfcx(_Special):
    """exp(x²) erfc(x)."""

    nargs = 1


class log_ndtr(_Special):
    """log Φ(x), of the standard normal CDF."""

    nargs = 1


class ndtri_exp(_Special):
    """The x at which log Φ(x) = y."""

    nargs = 1


class logaddexp(_Special):
    """log(e^a + e^b), as in NumPy."""

    nargs = 2


class mean_hazard(_Special):
    """The mean from a to b of the standard normal hazard: (log Φ(-a) - log Φ(-b)) / (b - a)."""

    nargs = 2


def normal_hazard(x: sp.Expr) -> sp.Expr:
    """φ(x) / Φ(-x), the inverse Mills ratio."""
    return sp.sqrt(2 / sp.pi) / erfcx(x / sp.sqrt(2))
