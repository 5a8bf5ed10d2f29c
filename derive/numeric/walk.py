"""Evaluation with an unlimited range and a running bound on the rounding error."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import scipy.special as sc
import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from derive.arithmetic.floats import Bounded
from derive.arithmetic.functions import FUNCTIONS, Function
from derive.arithmetic.precise import context, precise
from derive.arithmetic.walk import Walk
from samplers import scaled
from samplers.scaled import EPSILON, UNKNOWN, ZERO, Scaled

_TINY = -500  # an exponent below which a function that vanishes at 0 is its own tangent
_TANGENTS = dict.fromkeys(
    (sp.sin, sp.tan, sp.asin, sp.atan, sp.sinh, sp.tanh, sp.asinh, sp.atanh, expm1, log1p), 1.0
) | {sp.erf: 2 / np.sqrt(np.pi)}


def _bessel_scaled(function: Callable[..., Any], far: float) -> Callable[..., Any]:
    """SciPy gives up at large arguments, where the first term of the expansion is enough."""
    return lambda n, y: np.where(y > 1e17 * (1 + n * n), far / np.sqrt(y), function(n, y))


_ive = _bessel_scaled(sc.ive, 1 / np.sqrt(2 * np.pi))
_kve = _bessel_scaled(sc.kve, np.sqrt(np.pi / 2))

# Where these overflow or underflow they are a factor times an exponential: (factor, exponent).
_EXPONENTIAL: dict[type, Callable[..., tuple[Any, Any]]] = {
    expm1: lambda y: (np.where(y > 1, 1.0, np.nan), y),
    sp.sinh: lambda y: (np.where(abs(y) > 1, np.sign(y) / 2, np.nan), abs(y)),
    sp.cosh: lambda y: (0.5, abs(y)),
    sp.sech: lambda y: (2.0, -abs(y)),
    sp.csch: lambda y: (np.where(abs(y) > 1, np.sign(y) * 2, np.nan), -abs(y)),
    sp.erfc: lambda y: (sc.erfcx(y), -y * y),
    sp.erfi: lambda y: (sc.dawsn(y) * 2 / np.sqrt(np.pi), y * y),
    sp.besseli: lambda n, y: (_ive(n, y), abs(y)),
    sp.besselk: lambda n, y: (_kve(n, y), -y),
    sp.gamma: lambda y: (sc.gammasgn(y), sc.gammaln(y)),
    sp.factorial: lambda y: (sc.gammasgn(y + 1), sc.gammaln(y + 1)),
}


def from_precise(value: Any) -> Scaled:
    """An mpmath number, rounded. It is unknown if it is not real."""
    mp = context()
    if value.imag or not mp.isfinite(value):
        return UNKNOWN if value.imag else Scaled.of(np.float64(value))
    if not value:
        return ZERO
    with mp.workprec(53):
        negative, digits, exponent, bits = value._mpf_
        mantissa = np.float64((-1) ** negative * digits / (1 << bits))
    size = exponent + bits
    if abs(size) >= 2**53:
        size = float(mp.mpf(size))
        return Scaled(
            mantissa * (size > -np.inf), np.float64(size), min(abs(size), 1e308) * EPSILON
        )
    return scaled.normalised(mantissa, np.float64(size), EPSILON * (bits > 53))


class ScaledWalk(Walk):
    """Every value is a `Scaled`. A condition gives 1, 0, or NaN where rounding decides it."""

    def __init__(self, values: Mapping[sp.Symbol, Scaled]) -> None:
        super().__init__(values)

    def visit(self, node: Any) -> Any:
        if not node.is_Relational:
            return super().visit(node)
        sign = self.difference(node.lhs, node.rhs).sure_sign()
        below, level, above = (float(bool(node.func(side, 0))) for side in (-1, 0, 1))
        return np.where(sign < 0, below, np.where(sign > 0, above, level + sign))

    def truth(self, node: Any) -> Any:
        if node.is_Atom:
            return np.float64(bool(node))
        if not isinstance(node, sp.And | sp.Or):
            return 1 - self(node.args[0]) if isinstance(node, sp.Not) else self(node.to_nnf())
        parts = np.broadcast_arrays(*map(self, node.args))
        decisive = float(isinstance(node, sp.Or))
        return np.where(np.any(np.equal(parts, decisive), axis=0), decisive, np.min(parts, axis=0))

    def difference(self, left: sp.Expr, right: sp.Expr) -> Scaled:
        return scaled.add(self(left), self(right).negated())

    def constant(self, node: sp.Expr) -> Scaled:
        return from_precise(precise(node, {}))

    def add(self, node: sp.Add) -> Scaled:
        if len(node.args) == 2:
            for term, other in (node.args, node.args[::-1]):
                factor, rest = term.as_coeff_Mul()
                if isinstance(rest, sp.exp) and other == -factor:
                    grown = self.function(expm1(rest.args[0], evaluate=False))
                    return scaled.multiply(self(factor), grown)
        return reduce(scaled.add, map(self, node.args))

    def multiply(self, node: sp.Mul) -> Scaled:
        return scaled.multiply(*map(self, node.args))

    def power(self, node: sp.Pow) -> Scaled:
        return scaled.power(self(node.base), *self(node.exp).floats())

    def apply(self, function: Function, node: Any) -> Scaled:
        if isinstance(node, sp.Min | sp.Max):
            return self._extreme(node)
        last = self(node.args[-1])
        if isinstance(node, sp.exp):
            return scaled.exp(*last.floats())
        if isinstance(node, sp.Abs):
            return last._replace(mantissa=np.abs(last.mantissa))
        if isinstance(node, sp.log):
            return self._log(node.args[0])
        if isinstance(node, sp.sign | sp.Heaviside):
            sign = self(node.args[0]).sure_sign()
            return Scaled.of(function.floats(sign, *(self(a).floats()[0] for a in node.args[1:])))
        return self.function(node)

    def choose(self, node: sp.Piecewise) -> Scaled:
        result = UNKNOWN
        for value, condition in reversed(node.args):
            holds = self(condition)
            result = scaled.where(
                holds == 1, self(value), scaled.where(holds == 0, result, UNKNOWN)
            )
        return result

    def function(self, node: Any) -> Scaled:
        """A function by its float form, carried on past the range of floats where we know how."""
        kind, floats = type(node), Bounded({})
        for argument in (a for group in node.args for a in _members(group)):
            value, bound = self(argument).floats()
            floats.known[argument] = value, np.where(np.isinf(value), 0.0, bound)[()]
        arguments = [floats(argument) for argument in node.args]
        value, bound = floats.apply(FUNCTIONS[kind], node)
        if kind in (sp.sin, sp.cos):
            endless = np.isinf(arguments[0][0]) | (bound > 1)
            value, bound = np.where(endless, 0.0, value), np.where(endless, 1.0, bound)
        elif kind in (sp.floor, sp.ceiling, sp.frac, sp.Mod):
            bound = bound + _jump(kind, *arguments)
        result = Scaled.of(np.where(np.isinf(value), np.nan, value), bound)
        last = self(node.args[-1])
        if kind in _EXPONENTIAL and np.any(out := ~((abs(value) > 1e-290) & (bound < 1e290))):
            factor, exponent = _EXPONENTIAL[kind](*(value for value, _ in arguments))
            drift = (2 * last.error + 4 * EPSILON) * (1 + abs(exponent))
            factor = Scaled.of(np.where((factor == 0) | np.isinf(factor), np.nan, factor))
            grown = scaled.exp(exponent, drift + 2 * EPSILON * FUNCTIONS[kind].ulps)
            result = scaled.where(out, scaled.multiply(factor, grown), result)
        if kind in _TANGENTS and np.any(tiny := last.exponent < _TINY):
            result = scaled.where(tiny, scaled.multiply(last, Scaled.of(_TANGENTS[kind])), result)
        return result

    def _log(self, argument: sp.Expr) -> Scaled:
        result = Scaled.of(*scaled.log(self(argument)))
        if argument.is_Add and argument.args[0] is sp.S.One:
            rest = sp.Add(*argument.args[1:])
            small = self(rest).exponent < 0
            result = scaled.where(small, self.function(log1p(rest, evaluate=False)), result)
        return result

    def _extreme(self, node: sp.Min | sp.Max) -> Scaled:
        best = self(node.args[0])
        for other in map(self, node.args[1:]):
            gap = scaled.add(other, best.negated())
            wins = gap.mantissa > 0 if isinstance(node, sp.Max) else gap.mantissa < 0
            doubt = scaled.where(np.abs(gap.mantissa) > 0, ZERO, gap)
            best = scaled.add(scaled.where(wins, other, best), doubt)
        return best


def _members(argument: sp.Basic) -> tuple[sp.Basic, ...]:
    return argument.args if isinstance(argument, sp.Tuple) else (argument,)


def _jump(kind: type, argument: tuple[Any, Any], modulus: tuple[Any, Any] = (1.0, 0.0)) -> Any:
    """How far a step function could jump within the rounding error of its argument."""
    (value, bound), (step, _) = argument, modulus
    reach = np.where(bound > 0, bound + 2 * EPSILON * abs(value), 0.0)
    rounded = np.ceil if kind is sp.ceiling else np.floor
    return abs(step * (rounded((value + reach) / step) - rounded((value - reach) / step)))
