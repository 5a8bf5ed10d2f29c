"""g(y) - g(y₀) without subtracting, given d = y - y₀ to full relative precision.

These are the divided differences of Kahan and Fateman. They are what turns 1 - exp(-x) into
-expm1(-x), and the quadratic formula into the one that does not cancel.
"""

from collections.abc import Iterator
from functools import reduce

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from derive.stable.identities import Stabilise, below, call
from derive.stable.trial import Either, Group

_SERIES_TERMS = 14
_SERIES_RADIUS = sp.Rational(1, 8)


def of_logarithm(y: sp.Expr, y0: sp.Expr, d: sp.Expr, s: Stabilise) -> Iterator[sp.Expr]:
    near, ratio = call(log1p, d / s(y0)), s(y) / s(y0)
    yield near
    yield -call(log1p, -d / s(y))
    yield Either(call(sp.log, ratio), below(ratio, sp.S.Half), near)


def of_power(node: sp.Pow, y0: sp.Expr, d: sp.Expr, s: Stabilise) -> Iterator[sp.Expr]:
    y, a = node.args
    if a == sp.S.Half:
        yield d / Group(s(node) + s(sp.sqrt(y0)))
    elif a == 2:
        yield d * s(y + y0)
    elif a in (-1, -2):
        yield -d * s(y + y0) ** (-1 - a) * s(node) * s(y0**a)
    else:
        for logarithm in of_logarithm(y, y0, d, s):
            yield s(y0**a) * call(expm1, s(a) * logarithm)


def of_function(
    node: sp.Expr, start: sp.Expr, y0: sp.Expr, d: sp.Expr, s: Stabilise
) -> Iterator[sp.Expr]:
    y, middle = node.args[0], y0 + Group(d) / 2

    def at_middle(function: type) -> sp.Expr:
        value = function(middle)  # SymPy takes out a multiple of π/2 exactly
        return value if not value.has(middle) else call(function, Group(s(y0) + Group(d) / 2))

    if isinstance(node, sp.exp):
        yield s(sp.exp(y0)) * call(expm1, d)
        yield -s(node) * call(expm1, -d)
    elif isinstance(node, sp.log):
        yield from of_logarithm(y, y0, d, s)
    elif isinstance(node, sp.sin):
        yield 2 * at_middle(sp.cos) * call(sp.sin, d / 2)
    elif isinstance(node, sp.cos):
        yield -2 * at_middle(sp.sin) * call(sp.sin, d / 2)
    elif isinstance(node, sp.tan):
        yield call(sp.sin, d) / (s(sp.cos(y)) * s(sp.cos(y0)))
    elif isinstance(node, sp.cot):
        yield -call(sp.sin, d) / (s(sp.sin(y)) * s(sp.sin(y0)))
    elif isinstance(node, sp.sinh):
        yield 2 * at_middle(sp.cosh) * call(sp.sinh, d / 2)
    elif isinstance(node, sp.cosh):
        yield 2 * at_middle(sp.sinh) * call(sp.sinh, d / 2)
    elif isinstance(node, sp.tanh):
        yield call(sp.sinh, d) / (s(sp.cosh(y)) * s(sp.cosh(y0)))
    elif isinstance(node, sp.atan):
        yield call(sp.atan2, d, s(1 + y * y0))
    elif isinstance(node, sp.atanh):
        yield call(sp.atanh, d / s(1 - y * y0))
    elif isinstance(node, sp.asin | sp.acos):
        cosines = Group(sp.sqrt(s(1 - y) * s(1 + y)) + s(sp.sqrt(1 - y0**2)))
        yield (2 if isinstance(node, sp.asin) else -2) * call(sp.atan2, d, cosines)
    elif isinstance(node, sp.asinh | sp.acosh):
        one = 1 if isinstance(node, sp.asinh) else -1
        yield 2 * call(sp.atanh, d / Group(s(sp.sqrt(y**2 + one)) + s(sp.sqrt(y0**2 + one))))
    elif isinstance(node, sp.LambertW):
        for logarithm in of_logarithm(y, y0, d, s):
            yield _of_lambert(node, start, logarithm, s)


def _of_lambert(node: sp.Expr, w0: sp.Expr, change: sp.Expr, s: Stabilise) -> sp.Expr:
    """W - w₀, where the logarithm of W's argument has moved by `change`."""
    rough = Group(s(node) - s(w0))
    if w0 == -1:  # the branch point, where W is a series in √(-2 (e^change - 1))
        p = (-1 if node.args[1:] else 1) * sp.sqrt(-2 * call(expm1, change))
        near, small = p * _horner(_branch_series(), p), p
    else:  # d = w₀ (e^(change - d) - 1), solved with the rough d where it barely matters
        small = Group(change - rough)
        ratio = _horner([1 / sp.factorial(n + 1) for n in range(_SERIES_TERMS)], small)
        near = change / Group(1 + 1 / (s(w0) * ratio))
    return Either(near, below(call(sp.Abs, small), _SERIES_RADIUS), rough)


def _horner(coefficients: list[sp.Expr], x: sp.Expr) -> sp.Expr:
    return reduce(lambda total, c: Group(c + Group(x) * total), reversed(coefficients))


def _branch_series() -> list[sp.Expr]:
    """The coefficients of (W + 1)/p, by the recurrence in Corless et al. (1996)."""
    mu, alpha = [-sp.S.One, sp.S.One], [sp.S(2), -sp.S.One]
    for k in range(2, _SERIES_TERMS + 1):
        alpha.append(sp.Add(*(mu[j] * mu[k + 1 - j] for j in range(2, k))))
        mu.append(
            ((k - 1) * (mu[k - 2] / 2 + alpha[k - 2] / 4) - mu[k - 1]) / (k + 1) - alpha[k] / 2
        )
    return mu[1:]
