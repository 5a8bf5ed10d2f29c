"""Which substitutions to try on an integrand, and what each turns it into."""

from collections.abc import Iterator
from itertools import combinations, permutations

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction
from sympy.functions.elementary.trigonometric import (
    InverseTrigonometricFunction,
    TrigonometricFunction,
)

from derive.symbolic.isolate import solve
from derive.symbolic.kernels import coefficients, standardised
from derive.symbolic.product import Normaliser, Product, simplest
from derive.symbolic.span import Span, Stuck
from derive.symbolic.tidy import MAX_DEGREE, size


def candidates(written: sp.Expr, product: Product, span: Span) -> list[sp.Expr]:
    """Expressions in the variable that an expert would try, the most promising first."""
    t = span.variable
    parts = _inner_parts(written, t)
    whole = [part for part in parts if part.count(t) > 1][:2]  # as the F of a family G(F(t))
    found = [
        *_angles(written, product, t),
        *whole,
        *parts,
        *_suggested(product, span),
        *_inner_parts(product.shape, t),
    ]
    distinct: dict[sp.Expr, sp.Expr] = {}
    for candidate in found:
        shape = candidate.as_independent(t, as_Add=False)[1]
        if shape != t and shape.has(t):
            distinct.setdefault(shape, shape if isinstance(shape, sp.exp) else candidate)
    return list(distinct.values())


def _inner_parts(expression: sp.Expr, t: sp.Symbol) -> list[sp.Expr]:
    """What stands inside a factor, and the factors that are functions; the largest first."""
    parts = []
    for factor in sp.Mul.make_args(expression):
        for node in sp.preorder_traversal(factor):
            outermost = node == factor and (node.is_Pow or isinstance(node, sp.exp))
            if isinstance(node, sp.Expr) and node.has(t) and not outermost:
                parts.append(-node if node.is_Mul and node.could_extract_minus_sign() else node)
    return sorted(dict.fromkeys(parts), key=lambda part: (part.count(t) > 1, -size(part)))


def _angles(written: sp.Expr, product: Product, t: sp.Symbol) -> Iterator[sp.Expr]:
    for angle in sorted(
        {f.args[0] for f in written.atoms(HyperbolicFunction) if f.has(t)}, key=str
    ):
        yield from (sp.tanh(angle), sp.sinh(angle), sp.cosh(angle))
    angles = {f.args[0] for f in product.shape.atoms(TrigonometricFunction) if f.has(t)}
    for angle in sorted(angles, key=lambda angle: (size(angle), str(angle))):
        for part in (angle, angle / 2):
            yield from (sp.sin(part), sp.cos(part), sp.tan(part))


def _suggested(product: Product, span: Span) -> Iterator[sp.Expr]:
    """Substitutions that do not stand in the integrand."""
    t, powers = span.variable, product.powers
    if product.exponent != 0:
        yield sp.exp(product.exponent) if coefficients(product.exponent, t, 1) else t
        yield -product.exponent
        yield from _square_root(product.exponent, span)
    # A hazard times its survival function: differentiating lowers each power and adds a factor.
    raised = [base ** (p + 1) for base, p in powers.items() if p != 1]
    if raised and len(raised) < len(powers):
        yield sp.Mul(*raised) * sp.exp(product.exponent)
    for (first, p), (second, q) in combinations(powers.items(), 2):
        if p == q:
            yield first * second
    linear = [base for base in powers if coefficients(base, t, 1)]
    if product.exponent == 0 and len(linear) == len(powers) <= 3:
        yield from (a / b for a, b in permutations(linear, 2) if span.witness.value(powers[b]) < 0)
    for base, p in powers.items():
        try:
            form = standardised(base, span.branch())
        except Stuck:
            continue
        if form and form[1:] == (1, 1) and len(powers) == 1:
            yield form[0] / sp.sqrt(1 + form[0] ** 2)
        if base in linear and len(powers) > 1 and p.is_Integer and p > 0:
            yield base ** (p + 1)


def _square_root(exponent: sp.Expr, span: Span) -> Iterator[sp.Expr]:
    """z with exponent = constant - z², as (√t - 1/√t) is for -(t + 1/t)."""
    terms = [
        term.as_independent(span.variable, as_Add=False) for term in sp.Add.make_args(exponent)
    ]
    if len(terms) == 2 and terms[0][1] * terms[1][1] == 1:
        first, second = (sp.sqrt(-constant) * sp.sqrt(shape) for constant, shape in terms)
        yield first - second.replace(sp.sqrt(terms[1][1]), 1 / sp.sqrt(terms[0][1]))


def substituted(written: sp.Expr, inner: sp.Expr, span: Span, image: Span) -> sp.Expr:
    """The integrand in the image's variable s = inner, with dt/ds, or else `Stuck`."""
    t, s = span.variable, image.variable
    constant, shape = inner.as_independent(t, as_Add=False)
    partly = written.xreplace({shape: s / constant})
    if inner.count(t) > 1 or inner.has(
        sp.erf, sp.erfc, InverseTrigonometricFunction, HyperbolicFunction, InverseHyperbolicFunction
    ):
        done, rest = partly.as_independent(t, as_Add=False)
        if not rest.has(s) and (found := _divided(rest, inner, span, s)) is not None:
            return done * found
        if (found := _divided(written, inner, span, s)) is not None:
            return found
    if isinstance(inner, HyperbolicFunction) and partly.has(t):
        raise Stuck("substituting the exponential is simpler")
    inverse = solve(inner, s, span, image)
    if inverse.has(sp.LambertW, sp.Piecewise, sp.sign):
        raise Stuck("the inverse is no simpler than the problem")
    result = partly.xreplace({t: inverse}) * inverse.diff(s)
    return result.replace(
        lambda node: isinstance(node, TrigonometricFunction) and node.has(s), _multiple_angle
    )


def _multiple_angle(node: sp.Expr) -> sp.Expr:
    angle = sp.expand(node.args[0])
    if any(abs(term.as_coeff_Mul()[0]) > MAX_DEGREE for term in sp.Add.make_args(angle)):
        raise Stuck("the multiple of the angle is too high")
    return sp.expand_trig(node.func(angle))


def _divided(rest: sp.Expr, inner: sp.Expr, span: Span, s: sp.Symbol) -> sp.Expr | None:
    """rest / inner', if that is a power of s = inner times an exponential of it."""
    t, normal = span.variable, Normaliser(span)
    ratio, whole = normal(rest / inner.diff(t)), normal(inner)
    result = sp.S.One
    if shared := [base for base in ratio.powers if base in whole.powers]:
        p = simplest(ratio.powers[shared[0]] / whole.powers[shared[0]])
        ratio = normal.joined(ratio * whole.shape_to(-p))
        result = (s / whole.constant) ** p
    if ratio.powers:
        return None
    if ratio.exponent == 0:
        return ratio.constant * result
    for degree in (1, 2):
        if line := normal.linear(ratio.exponent, inner**degree):
            return ratio.constant * result * sp.exp(line[0] * s**degree + line[1])
    return None
