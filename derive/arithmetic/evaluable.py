"""Formulas for the user's own SymPy, on which `evalf` is right in the far tails too.

SymPy rounds a function's argument to the digits asked for, and gives up on a sum that cancels past
100 digits, so erfinv(1 - 1e-30) and 1/(erf(46) - erf(45)) come out infinite. The top node of a
formula that we hand out prints, compares and computes as SymPy's own, but has a better `evalf`.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from numbers import Real
from typing import Any

import mpmath
import sympy as sp
from mpmath.libmp import dps_to_prec, prec_to_dps

from derive.arithmetic import special
from derive.arithmetic.held import Held, hold_coefficients, hold_rates
from derive.arithmetic.precise import at_precision, precise
from derive.errors import Error
from derive.isolation import isolated

Numbers = Mapping[sp.Symbol, sp.Expr]

_LAST_RESORT_BITS = (12_000, 16_000, 48_000, 64_000)  # a result must repeat to be believed
_MANY_DIGITS = 10**12
_SATURATED = 8  # beyond this, a function that levels off is taken from its limit


def evaluable(formula: Any) -> Any:
    """The same formula or condition. It keeps its ways through `subs` and `xreplace`."""
    if isinstance(formula, tuple):
        return tuple(map(evaluable, formula))
    if formula is None or not formula.args or isinstance(formula, _Twin):
        return formula
    top = sp.Basic.__new__(_twin(formula.func), *formula.args)
    if isinstance(formula, sp.Add | sp.Mul | sp.Pow):
        top.is_commutative = True
    elif isinstance(formula, sp.And | sp.Or):
        top._argset = formula._argset
    return top


@cache
def _twin(plain: type) -> type:
    ways = _Evaluable if issubclass(plain, sp.Expr) else _Twin
    return type(plain)(plain.__name__, (ways, plain), {"func": plain, "__slots__": ()})


class _Twin(sp.Basic):
    __slots__ = ()

    def __new__(cls, *args: Any, **options: Any) -> Any:
        return cls.func(*args, **options)

    def __eq__(self, other: Any) -> bool:
        return getattr(other, "func", None) is self.func and self.args == other.args

    __hash__ = sp.Basic.__hash__

    def __reduce_ex__(self, protocol: Any) -> Any:
        return evaluable, (self.func(*self.args, evaluate=False),)

    def subs(self, *args: Any, **options: Any) -> Any:
        pairs = [args] if len(args) == 2 else args[0]
        pairs = pairs if isinstance(pairs, Mapping | sp.Dict) else list(pairs)
        values = _numbers(dict(pairs))
        return self._at(values) if values else evaluable(super().subs(pairs, **options))

    def xreplace(self, rule: Mapping[Any, Any]) -> Any:
        values = _numbers(rule)
        return self._at(values) if values else evaluable(super().xreplace(rule))

    def _at(self, values: Numbers) -> Any:
        return evaluable(filled(self, values))


class _Evaluable(_Twin, sp.Expr):
    __slots__ = ()

    def _at(self, values: Numbers) -> Any:
        """With a float among the values SymPy would compute at once, and in 15 digits."""
        floats = [values[s] for s in self.free_symbols & values.keys() if values[s].is_Float]
        if floats and self.free_symbols <= values.keys():
            return self.evalf(prec_to_dps(max(f._prec for f in floats)), values)
        return super()._at(values)

    def evalf(self, n: int = 15, subs: Any = None, *args: Any, **options: Any) -> Any:
        values = _numbers(dict(subs or {}))
        if self.free_symbols <= values.keys() and not any(args) and not options:
            with suppress(Error):  # what was put in holds something that only SymPy knows
                return _value(self, values, n or 15)
        return super().evalf(n, subs, *args, **options)

    n = evalf


def _numbers(rule: Any) -> Numbers:
    """The rule, if all that it does is to give numbers to symbols; else nothing."""
    if not all(
        isinstance(name, sp.Symbol | str) and isinstance(value, Real | sp.Expr)
        for name, value in rule.items()
    ):
        return {}
    values = {sp.Symbol(s) if isinstance(s, str) else s: sp.S(value) for s, value in rule.items()}
    return values if all(value.is_number and value.is_finite for value in values.values()) else {}


def filled(node: sp.Basic, values: Numbers) -> sp.Basic:
    """With the values put in, and no exponent so long that SymPy would hang on it."""
    if node.is_Symbol or node.free_symbols.isdisjoint(values):
        return values.get(node, node)
    if isinstance(node, sp.Piecewise):
        rows = []
        for value, condition in node.args:
            if (holds := filled(condition, values)) is not sp.false:
                rows.append((filled(value, values), holds))
            if holds is sp.true:
                break
        return sp.Piecewise(*rows) if rows else sp.nan
    parts = [filled(part, values) for part in node.args]
    if node.is_Relational and any(map(_is_unreal, parts)):
        return sp.false  # SymPy would raise, even where another condition rules this one out
    if node.is_Pow or (isinstance(node, sp.exp) and node.has(sp.log)):
        parts[-1] = (hold_coefficients if _has_many_digits(parts[0]) else hold_rates)(parts[-1])
    # SymPy simplifies by signs that it reads in a few digits, which fails beside a branch point.
    if isinstance(node, sp.Function) and any(map(_has_many_digits, parts)):
        return node.func(*parts, evaluate=False)
    return node.func(*parts)


def _is_unreal(side: sp.Basic) -> bool:
    if side is sp.nan or side.is_extended_real is False:
        return True
    return bool(side.is_number and not side.is_extended_real and precise(side, {}, 5).imag)


def _has_many_digits(value: sp.Basic) -> bool:
    return value.has(Held) or any(number.q > _MANY_DIGITS for number in value.atoms(sp.Rational))


@isolated
def _value(formula: sp.Expr, values: Numbers, digits: int) -> sp.Expr:
    formula = _from_limits(formula.func(*formula.args, evaluate=False), values)
    # A number such as 1 - 1e-60 must not round to 1.
    fractions = sp.Tuple(formula, *values.values()).atoms(sp.Rational)
    longest = max((min(abs(r.p), r.q).bit_length() for r in fractions), default=0)
    value = precise(formula, values, digits + 3 + longest // 3, strict=True)
    previous = mpmath.nan
    for bits in () if value and mpmath.isfinite(value) else _LAST_RESORT_BITS:
        value = at_precision(formula, values, bits)
        if value and abs(value - previous) <= abs(value) * 10.0**-digits:
            break
        previous = value
    return sp.Expr._from_mpmath(value, dps_to_prec(digits))


def _from_limits(node: sp.Expr, values: Numbers) -> sp.Expr:
    """With erf x as 1 - erfc x where x is large, and the like, so that the ones cancel exactly."""
    if not node.has(sp.erf, sp.tanh, special.gammainc) or not isinstance(node, sp.Expr):
        return node
    if isinstance(node, sp.Piecewise):
        taken = (
            value for value, holds in node.args if precise(_from_limits(holds, values), values)
        )
        return _from_limits(next(taken, sp.nan), values)
    *fixed, x = (_from_limits(part, values) for part in node.args)
    whole, rest = x.as_coeff_Add()
    if isinstance(node, sp.erf | sp.tanh | special.gammainc):
        size = precise(x, values, 5).real
        if abs(size) > _SATURATED * (1 + sum(precise(shape, values, 5).real for shape in fixed)):
            sign = 1 if size > 0 else -1
            return sign - sign * _COMPLEMENTS[type(node)](*fixed, sign * x)
    elif type(node) in _INVERSE_COMPLEMENTS and abs(whole) == 1:
        return whole * _INVERSE_COMPLEMENTS[type(node)](*fixed, -whole * rest)
    return node.func(*fixed, x)


_COMPLEMENTS: dict[type, Callable[..., sp.Expr]] = {
    sp.erf: lambda x: sp.erfc(x, evaluate=False),  # or SymPy may turn erfc(-y) into 2 - erfc(y)
    sp.tanh: lambda x: 2 / (sp.exp(2 * x) + 1),
    special.gammainc: special.gammaincc,
}
_INVERSE_COMPLEMENTS: dict[type, Callable[..., sp.Expr]] = {
    sp.erfinv: sp.erfcinv,
    sp.atanh: lambda q: sp.log(2 / q - 1) / 2,
    special.gammaincinv: special.gammainccinv,
}
