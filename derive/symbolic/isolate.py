"""Solving an equation for its variable, one algebraic move a line, on the branch of a span.

Each rule takes the two sides and returns the next moves, or None if it does not apply.
"""

import math
from itertools import permutations
from collections.abc import Callable, Iterable

import sympy as sp

from derive.arithmetic import special
from derive.steps import Words
from derive.symbolic.polynomials import (
    Move,
    completed_power,
    cubic,
    lies_on,
    quadratic,
    real_root,
)
from derive.symbolic.product import Normaliser
from derive.symbolic.span import Span, Stuck
from derive.symbolic.tidy import exponential, logarithm, power, size, tidy

_MAX_MOVES = 40

_ONE_TO_ONE: dict[type, tuple[Callable[..., sp.Expr], str]] = {
    sp.sinh: (sp.asinh, "take the inverse hyperbolic sine"),
    sp.tanh: (sp.atanh, "take the inverse hyperbolic tangent"),
    sp.coth: (lambda y: sp.atanh(1 / y), "invert the hyperbolic cotangent"),
    sp.csch: (lambda y: sp.asinh(1 / y), "invert the hyperbolic cosecant"),
    sp.asinh: (sp.sinh, "take the hyperbolic sine"),
    sp.acosh: (sp.cosh, "take the hyperbolic cosine"),
    sp.atanh: (sp.tanh, "take the hyperbolic tangent"),
    sp.asin: (sp.sin, "take the sine"),
    sp.acos: (sp.cos, "take the cosine"),
    sp.atan: (sp.tan, "take the tangent"),
    sp.erf: (sp.erfinv, "apply the inverse error function"),
    sp.erfc: (lambda y: sp.erfinv(1 - y), "apply the inverse error function"),
    special.gammainc: (special.gammaincinv, "apply the inverse incomplete gamma function"),
    special.gammaincc: (special.gammainccinv, "apply the inverse incomplete gamma function"),
    special.betainc: (special.betaincinv, "apply the inverse incomplete beta function"),
    sp.lowergamma: (
        lambda a, y: special.gammaincinv(a, y / sp.gamma(a)),
        "apply the inverse incomplete gamma function",
    ),
    sp.uppergamma: (
        lambda a, y: special.gammainccinv(a, y / sp.gamma(a)),
        "apply the inverse incomplete gamma function",
    ),
}
_RECIPROCALS = {sp.sec: sp.cos, sp.csc: sp.sin, sp.sech: sp.cosh}


def isolate(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> list[Move]:
    """The moves from `left = right` to `variable = root`; there are none if it is solved.

    `left` is monotone on `span`. `right` is free of the span's variable, and `levels` is the span
    of its own, such as u from 0 to 1. Raises `Stuck` if the rules find no closed form.
    """
    moves: list[Move] = []
    while left != span.variable:
        found = next(filter(None, (rule(left, right, span, levels) for rule in _RULES)), None)
        if found is None or len(moves) > _MAX_MOVES or any(m.left == found[-1].left for m in moves):
            raise Stuck(f"{left} = {right} has no solution in closed form")
        moves += [Move(move.left, tidy(move.right, levels), move.reason) for move in found]
        left, right = moves[-1].left, moves[-1].right
    return moves


def solve(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> sp.Expr:
    """The root that `isolate` reaches."""
    moves = isolate(left, right, span, levels)
    return moves[-1].right if moves else right


Moves = list[Move] | None


def _subtract(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """a + g = y gives g = y - a, and a - g = y gives g = a - y."""
    constant, rest = left.as_independent(span.variable, as_Add=True)
    if constant == 0:
        return None
    if rest.could_extract_minus_sign() and not rest.is_Add:
        return [Move(-rest, constant - right, Words("subtract both sides from ", constant))]
    if constant.could_extract_minus_sign():
        return [Move(rest, right - constant, Words("add ", -constant))]
    return [Move(rest, right - constant, Words("subtract ", constant))]


def _divide(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """a g = y gives g = y / a."""
    constant, rest = left.as_independent(span.variable, as_Add=False)
    if constant == 1:
        return None
    if constant == -1:
        reason: str = "change the signs"
    elif abs(constant.as_numer_denom()[0]) == 1:
        reason = Words("multiply by ", 1 / constant)
    else:
        reason = Words("divide by ", constant)
    return [Move(rest, right / constant, reason)]


def _take_root(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """g^a = y gives g = ±y^(1/a), with the sign that g has."""
    if not left.is_Pow or left.exp.has(span.variable):
        return None
    base, a = left.args
    if a == -1:
        return [Move(base, 1 / right, "take reciprocals")]
    sign, reason = span.sign(base), Words("raise to the power ", 1 / a)
    if a.is_odd and sign < 0:
        return [Move(base, -power(-right, 1 / a, levels), Words(reason, ", keeping the sign"))]
    if a.is_odd and not sign:
        return [Move(base, real_root(right, a, levels), Words(reason, ", keeping the sign"))]
    if not sign:
        return None
    if a.is_even:
        kept = "positive" if sign > 0 else "negative"
        reason = Words(f"take the {kept} root, as ", base, f" is {kept} here")
    elif a == sp.S.Half:
        reason = Words("square both sides")
    return [Move(base, sign * power(right, 1 / a, levels), reason)]


def _take_logarithm(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """a^g = y gives g = log y / log a; a product of exponentials is one exponential."""
    pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(left)]
    if any(base.has(span.variable) for base, _ in pairs):
        return None
    exponent = sp.Add(*(g * sp.log(base) for base, g in pairs))
    return [Move(exponent, logarithm(right, levels), "take logarithms")]


def _exponentiate(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """log g = y gives g = e^y; a sum of logarithms is the logarithm of a product."""
    parts = [term.as_coeff_Mul() for term in sp.Add.make_args(left)]
    if not all(isinstance(part, sp.log) for _, part in parts):
        return None
    unit = parts[0][0]
    inner = sp.Mul(*(part.args[0] ** (weight / unit) for weight, part in parts))
    return [Move(inner, exponential(right / unit), "exponentiate")]


def _invert(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """A function that is one-to-one, or even, is undone by its inverse."""
    if not left.is_Function or any(fixed.has(span.variable) for fixed in left.args[:-1]):
        return None
    *fixed, inner = left.args
    if type(left) in _ONE_TO_ONE:
        inverse, reason = _ONE_TO_ONE[type(left)]
        return [Move(inner, inverse(*fixed, right), reason)]
    if type(left) in _RECIPROCALS:
        return [Move(_RECIPROCALS[type(left)](inner), 1 / right, "take reciprocals")]
    if isinstance(left, sp.cosh | sp.Abs) and (sign := span.sign(inner)):
        root = sp.acosh(right) if isinstance(left, sp.cosh) else right
        kept = "positive" if sign > 0 else "negative"
        return [Move(inner, sign * root, Words(f"keep the {kept} root, as ", inner, f" is {kept}"))]
    return None


def _take_angle(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """sin g = y, and the like, on the half period in which g lies."""
    if not isinstance(left, sp.sin | sp.cos | sp.tan | sp.cot):
        return None
    angle = left.args[0]
    offset = sp.S.Zero if isinstance(left, sp.cos | sp.cot) else -sp.S.Half
    turns = span.middle(angle / sp.pi - offset)
    if not math.isfinite(turns):
        return None
    n = math.floor(turns)
    first, last = (n + offset) * sp.pi, (n + offset + 1) * sp.pi
    if span.sign(angle - first) < 1 or span.sign(last - angle) < 1:
        return None
    root = {
        sp.sin: n * sp.pi + (-1) ** abs(n) * sp.asin(right),
        sp.cos: last - sp.acos(right) if n % 2 else first + sp.acos(right),
        sp.tan: n * sp.pi + sp.atan(right),
        sp.cot: first + sp.pi / 2 - sp.atan(right),
    }[type(left)]
    return [Move(angle, root, Words("take the angle that lies between ", first, " and ", last))]


def _one_wave(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """a sin g + b cos g = a √(1 + b²/a²) sin(g + atan(b/a))."""
    parts = [term.as_independent(span.variable, as_Add=False) for term in sp.Add.make_args(left)]
    for (a, sine), (b, cosine) in permutations(parts, 2) if len(parts) == 2 else ():
        if isinstance(sine, sp.sin) and cosine == sp.cos(*sine.args):
            height = tidy(span.sign(a) * sp.sqrt(a**2 + b**2), span)
            wave = height * sp.sin(sine.args[0] + sp.atan(b / a), evaluate=False)
            return [Move(wave, right, "join the sine and the cosine into one wave")]
    return None


def _hyperbolic(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """g + √(g² + 1) = y gives g = sinh(log y)."""
    for root in left.args if left.is_Add else ():
        g = left - root
        if root.is_Pow and root.exp == sp.S.Half and sp.expand(root.base - g**2) == 1:
            why = "take logarithms, which leaves an inverse hyperbolic sine"
            return [Move(sp.asinh(g), logarithm(right, levels), why)]
    return None


def _rational(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """A rational equation of low degree in w, where w is t, a power of t or a function of t."""
    inner = common_inner(left, span)
    if inner is None:
        return None
    w, outer = inner
    unknown = next(iter(outer.atoms(sp.Dummy) - left.atoms(sp.Dummy)))
    own = span.image(w, unknown)
    numerator, denominator = sp.Poly(sp.numer(sp.together(outer)), unknown).cancel(
        sp.Poly(sp.denom(sp.together(outer)), unknown), include=True
    )
    moves = _polynomial(numerator, denominator, right, own, levels)
    return moves and [move.renamed({unknown: w}) for move in moves]


def _polynomial(top: sp.Poly, bottom: sp.Poly, right: sp.Expr, span: Span, levels: Span) -> Moves:
    w, degree = span.variable, max(top.degree(), bottom.degree())
    if not bottom.degree() and degree > 1:
        whole = sp.Poly(top.as_expr() / bottom.as_expr(), w)
        completed = completed_power(whole, span)
        parts = completed.as_independent(w, as_Add=True)[1]
        if not parts.is_Add and (degree > 2 or not (top.nth(1) / top.LC()).free_symbols):
            verb = "square" if degree == 2 else "cube" if degree == 3 else "power"
            return [Move(completed, right, f"complete the {verb}")]
        if degree == 3:
            return cubic(whole, right, span, levels)
        if degree > 3:
            even = top.nth(degree - 1) != 0 and common_inner(parts, span)
            return [Move(completed, right, "shift the variable")] if even and even[0] != w else None
    if degree > 2:
        return None
    coefficients = [tidy(top.nth(n) - right * bottom.nth(n), levels) for n in range(degree, -1, -1)]
    if degree == 1:
        return [
            Move(w, sp.factor_terms(-coefficients[1] / coefficients[0]), "solve, as it is linear")
        ]
    level = top.as_expr() / bottom.as_expr()
    side = span.sign(sp.factor(top.diff(w).as_expr() - level * bottom.diff(w).as_expr()))
    if not side:
        return None
    if levels.peek(coefficients[0]) < 0:
        coefficients, side = [-c for c in coefficients], -side
    collected = sp.Add(*(c * w**n for n, c in zip((2, 1, 0), coefficients, strict=True)))
    return [
        Move(collected, sp.S.Zero, "collect the powers"),
        quadratic(coefficients, side, w, levels),
    ]


def common_inner(expression: sp.Expr, span: Span) -> tuple[sp.Expr, sp.Expr] | None:
    """(w, R), with R rational in a new dummy and `expression` = R(w), for the largest such w."""
    leaves: set[sp.Expr] = set()

    def collect(node: sp.Expr) -> None:
        rational = node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer)
        if rational and not (node.is_Pow and (node.base == span.variable or node.base in shared)):
            for part in node.args:
                collect(part)
        elif node.has(span.variable):
            leaves.add(node)

    sums = {p.base for p in expression.atoms(sp.Pow) if p.base.is_Add and p.base.has(span.variable)}
    shared = {s for s in sums if not expression.xreplace({s: sp.Dummy()}).has(span.variable)}
    collect(expression)
    pairs = {leaf: leaf.as_base_exp() for leaf in sorted(leaves, key=size)}
    (base, unit), *_ = pairs.values()
    ratios = {leaf: sp.cancel(e / unit) for leaf, (_, e) in pairs.items()}
    if any(b != base for b, _ in pairs.values()) or not all(r.is_Rational for r in ratios.values()):
        return None
    step = _common_measure(ratios.values())
    if base.has(span.variable) and unit.is_negative:
        step = -step
    w = base ** (unit * step)
    if w == expression or not span.is_monotone(w):
        return None
    unknown = sp.Dummy("w", real=True)
    return w, expression.xreplace({leaf: unknown ** (r / step) for leaf, r in ratios.items()})


def _common_measure(fractions: Iterable[sp.Rational]) -> sp.Rational:
    tops, bottoms = zip(*((f.p, f.q) for f in fractions), strict=True)
    return sp.Rational(math.gcd(*tops), math.lcm(*bottoms))


def _share_root(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """g^(ma) h^(na) = y gives g^m h^n = y^(1/a)."""
    pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(left)]
    if len(pairs) < 2 or any(e.has(span.variable) for _, e in pairs):
        return None
    ratios = [sp.cancel(e / pairs[0][1]) for _, e in pairs]
    if not all(r.is_Rational for r in ratios) or any(span.sign(base) < 1 for base, _ in pairs):
        return None
    a = pairs[0][1] * _common_measure(ratios)
    a *= span.witness.peek(a)
    if a == 1:
        return None
    inner = sp.Mul(*(base ** sp.cancel(e / a) for base, e in pairs))
    return [Move(inner, power(right, 1 / a, levels), Words("raise to the power ", 1 / a))]


def _clear_root(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """With one square root √R in it, the equation gives √R = S, and R = S² is polynomial."""
    t = span.variable
    roots = {p for p in left.atoms(sp.Pow) if p.has(t) and p.exp.is_Rational and p.exp.q == 2}
    if len({p.base for p in roots}) != 1:
        return None
    radicand, r, y = next(iter(roots)).base, sp.Dummy("r"), sp.Dummy("y", real=True)
    rational = left.xreplace({p: r**p.exp.p for p in roots})
    if not rational.is_rational_function(t, r) or not radicand.is_polynomial(t):
        return None
    squared = sp.resultant(sp.fraction(sp.together(rational - y))[0], r**2 - radicand, r)
    for factor, _ in sp.factor_list(sp.numer(sp.together(squared)))[1]:
        coefficients = sp.Poly(factor, t).all_coeffs()
        if not factor.has(y) or len(coefficients) not in (2, 3):
            continue
        if len(coefficients) == 2:
            candidates = [-coefficients[1] / coefficients[0]]
        elif coefficients[1] == 0:
            lead = sp.factor(-coefficients[2] / coefficients[0])
            whole = sp.Mul(
                *(
                    f.base ** (f.exp / 2)
                    for f in sp.Mul.make_args(lead)
                    if f.is_Pow and f.exp.is_even
                )
            )
            candidates = [side * whole * sp.sqrt(lead / whole**2) for side in (1, -1)]
        else:
            a, b, c = coefficients
            candidates = [
                (-b + s * sp.sqrt(sp.factor(b**2 - 4 * a * c))) / (2 * a) for s in (1, -1)
            ]
        for root in candidates:
            if lies_on(root, y, left, span):
                why = "square to clear the root, and keep the solution that fits the unsquared line"
                return [Move(t, root.xreplace({y: right}), why)]
    return None


def _add_angles(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """atan g + atan h = y gives (1 - g h)/(g + h) = cot y."""
    parts = [term.as_independent(span.variable, as_Add=False) for term in sp.Add.make_args(left)]
    if len(parts) != 2 or not all(isinstance(part, sp.atan) for _, part in parts):
        return None
    (unit, first), (weight, second) = parts
    if abs(weight / unit) != 1:
        return None
    g, h = first.args[0], weight / unit * second.args[0]
    why = "take the cotangent, by the addition formula"
    return [Move(sp.cancel((1 - g * h) / (g + h)), sp.cot(right / unit), why)]


def _lambert(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """Bring the equation to w e^w = z, whose solution is Lambert's W(z)."""
    form = _lambert_form(left, right, span, levels)
    if form is None:
        return None
    w, z = tidy(form[0], span), tidy(form[1], levels)
    side = span.sign(w + 1)
    if not side:
        return None
    root = sp.LambertW(z) if side > 0 else sp.LambertW(z, -1)
    branch = (
        "the principal branch of Lambert's W" if side > 0 else "the lower branch of Lambert's W"
    )
    why = Words(f"apply {branch}, as ", w, " is above -1" if side > 0 else " is below -1")
    return [Move(w * sp.exp(w), z, "bring it to the form w·exp(w)"), Move(w, root, why)]


def _lambert_form(
    left: sp.Expr, right: sp.Expr, span: Span, levels: Span
) -> tuple[sp.Expr, sp.Expr] | None:
    t, normal = span.variable, Normaliser(span)
    if left.is_Add and len(terms := normal.terms(left)) == 2:
        for plain, other in (terms, terms[::-1]):
            g = plain.expression
            if not other.powers and other.exponent != 0 and span.is_constant(other.exponent / g):
                # g + b e^(c g)
                c = sp.cancel(other.exponent / g)
                return other.expression * c, other.constant * c * sp.exp(c * right)
        for plain, other in (terms, terms[::-1]):
            sign, logged = other.shape.as_coeff_Mul()
            if isinstance(logged, sp.log) and len(plain.powers) == 1 and plain.exponent == 0:
                ((base, p),) = plain.powers.items()
                if base == logged.args[0]:  # a s^p + b log s
                    b = sign * other.constant / p
                    return plain.expression / b, plain.constant / b * sp.exp(right / b)
    product = normal(left)
    if len(product.powers) == 1 and product.exponent != 0:  # g^p e^h, with h linear in a power of g
        ((g, p),) = product.powers.items()
        h = product.exponent
        for q in {sp.S.One, normal(h).powers.get(g, sp.S.One)}:
            slope = normal(h.diff(t) / (g**q).diff(t))
            if not slope.powers and slope.exponent == 0:
                offset = sp.Add(
                    *(term.expression for term in normal.terms(h - slope.constant * g**q))
                )
                scale = slope.constant * q / p
                level = power(right * sp.exp(-offset) / product.constant, q / p, levels)
                return scale * g**q, scale * level
    if len(product.powers) == 2 and product.exponent == 0:  # g^p (log g + c)^q
        for (g, p), (h, q) in zip(
            product.powers.items(), reversed(product.powers.items()), strict=True
        ):
            slope = normal(h.diff(t) * g / g.diff(t))
            if h.has(sp.log) and not slope.powers and slope.exponent == 0:
                scale = p / (q * slope.constant)
                offset = sp.expand(h - slope.constant * sp.log(g))
                level = power(right / product.constant, 1 / q, levels)
                return (
                    None if offset.has(t) else (scale * h, scale * sp.exp(scale * offset) * level)
                )
    return None


def _factor(left: sp.Expr, right: sp.Expr, span: Span, levels: Span) -> Moves:
    """Rewrite the side in its normal form, in which the variable may occur less often."""
    normal = Normaliser(span)(left).expression
    fewer = normal.count(span.variable) < left.count(span.variable)
    return [Move(normal, right, "simplify")] if fewer else None


_RULES = (
    _subtract,
    _divide,
    _take_root,
    _take_logarithm,
    _exponentiate,
    _invert,
    _take_angle,
    _one_wave,
    _hyperbolic,
    _rational,
    _share_root,
    _clear_root,
    _add_angles,
    _lambert,
    _factor,
)
