"""The root of a polynomial equation that lies on a span, in real form."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.steps import Words
from derive.symbolic.span import Span, Stuck
from derive.symbolic.tidy import power, size, tidy


@dataclass(frozen=True)
class Move:
    """One line of solving: the equation that results, and what was done to get it."""

    left: sp.Expr
    right: sp.Expr
    reason: str

    def renamed(self, names: dict[sp.Symbol, sp.Expr]) -> "Move":
        parts = [p if isinstance(p, str) else p.xreplace(names) for p in Words(self.reason).parts]
        return Move(self.left.xreplace(names), self.right, Words(*parts))


def real_root(value: sp.Expr, degree: sp.Expr, levels: Span) -> sp.Expr:
    """The odd root that keeps the sign. SymPy's power would be complex for a negative value."""
    steady, varying = sp.factor(value).as_independent(levels.variable, as_Add=False)
    sign = levels.sign(steady)
    outside = sign * power(sign * steady, 1 / degree, levels)
    return outside * sp.sign(varying) * sp.Abs(varying, evaluate=False) ** (1 / degree)


def completed_power(polynomial: sp.Poly, span: Span) -> sp.Expr:
    """The polynomial in powers of t + shift, with the shift that removes its second term."""
    t, degree = span.variable, polynomial.degree()
    first, second = polynomial.all_coeffs()[:2]
    shift = sp.factor(second / (degree * first))
    shifted = sp.Poly(polynomial.as_expr().xreplace({t: t - shift}), t).all_coeffs()[::-1]
    kept = [(n, tidy(sp.factor(c), span)) for n, c in enumerate(shifted) if span.witness.peek(c)]
    return sp.Add(*(sp.Mul(c, (t + shift) ** n) for n, c in kept))


def quadratic(coefficients: list[sp.Expr], side: int, name: sp.Expr, levels: Span) -> Move:
    """a w² + b w + c = 0, where 2 a w + b has the sign `side`."""
    a, b, c = coefficients
    half = b / 2
    if size(half) < size(b) or not half.as_content_primitive()[0].q > 1:
        root = (-half + side * power(tidy(half**2 - a * c, levels), sp.S.Half, levels)) / a
    else:
        root = (-b + side * power(tidy(b**2 - 4 * a * c, levels), sp.S.Half, levels)) / (2 * a)
    which = "plus" if side > 0 else "minus"
    reason = f"use the quadratic formula, with the {which} sign: the other root is out of range"
    return Move(name, root, reason)


def cubic(polynomial: sp.Poly, right: sp.Expr, span: Span, levels: Span) -> list[Move]:
    """Viète's trigonometric and hyperbolic forms of y³ + p y = q, with y = t + shift."""
    a, b, c, d = polynomial.all_coeffs()
    shift = sp.factor(b / (3 * a))
    y = span.variable + shift
    p = sp.factor(c / a - 3 * shift**2)
    q = tidy((right - d) / a - 2 * shift**3 + shift * c / a, levels)
    moves = [Move(y**3 + sp.Mul(p, y), q, "write the cubic without its square term")]
    sign = span.witness.sign(p)
    radius = tidy(2 * sp.sqrt(sign * p / 3), span)
    level = tidy(4 * q / radius**3, levels)
    if sign > 0:
        root, identity = sp.sinh(sp.asinh(level) / 3), "sinh 3a = 3 sinh a + 4 sinh³a"
        why = "the only real root"
    else:
        root, identity, why = _three_roots(y / radius, level, span)
    return [*moves, Move(y, radius * root, Words(f"use {identity}, and keep {why}"))]


def _three_roots(y: sp.Expr, level: sp.Expr, span: Span) -> tuple[sp.Expr, str, str]:
    """The root of 4y³ - 3y = level on the span."""
    half = sp.S.Half
    above, below = span.sign(y - half), span.sign(y + half)
    if above < 0 < below:
        root = -sp.sin(sp.asin(level) / 3)
        return root, "sin 3a = 3 sin a - 4 sin³a", "the middle root, the one in range"
    if not above or above != below:
        raise Stuck("the cubic turns inside the range")
    y, level = above * y, above * level
    circular, hyperbolic = sp.cos(sp.acos(level) / 3), sp.cosh(sp.acosh(level) / 3)
    outer = span.sign(y - 1)
    either = sp.Piecewise((circular, level <= 1), (hyperbolic, True))
    root = {-1: circular, 1: hyperbolic, 0: either}[outer]
    name = "cosh" if outer > 0 else "cos"
    why = f"the {'largest' if above > 0 else 'smallest'} root, the one in range"
    return above * root, f"{name} 3a = 4 {name}³a - 3 {name} a", why


def lies_on(root: sp.Expr, level: sp.Symbol, left: sp.Expr, span: Span) -> bool:
    """Whether `root`, a formula in `level`, undoes `left` all along the span."""
    found = span.values(root.xreplace({level: left}) - span.variable)
    return bool(
        np.isnan(found).all() and np.isfinite(span.values(root.xreplace({level: left}))).sum() > 40
    )
