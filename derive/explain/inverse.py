"""The steps of the inverse transform: substitute, normalise, integrate, solve, sample."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from derive.arithmetic.program import Program
from derive.arithmetic.special import betainc, betaincinv, gammainc, gammaincinv
from derive.density import Density
from derive.explain.names import Names, between, equation, listed, paired
from derive.notation import Bracket, Chain
from derive.steps import Step, Words
from derive.symbolic.cases import Case, Cases
from derive.symbolic.kernels import Z
from derive.symbolic.move import Move
from derive.symbolic.solution import Piece, Solution
from derive.symbolic.span import Span, Witness
from derive.symbolic.tidy import tidy

_GLOSSARY = {
    gammainc: "gammainc(a, t) is the regularised lower incomplete gamma function",
    betainc: "betainc(a, b, t) is the regularised incomplete beta function",
    sp.erf: "erf is the error function",
    sp.erfinv: "erf⁻¹ is the inverse of the error function",
    gammaincinv: "gammaincinv(a, p) is the t at which gammainc(a, t) = p",
    betaincinv: "betaincinv(a, b, p) is the t at which betainc(a, b, t) = p",
    sp.LambertW: "W(z) is a w at which w·exp(w) = z",
}


def understood(density: Density, names: Names, normalised: bool) -> Step:
    x = density.variable
    reason = Words("This is the formula as it was understood. It is zero outside this range.")
    if density.lower.is_infinite and density.upper.is_infinite:
        reason = Words("This is the formula as it was understood.")
    if density.assumed:
        reason = Words(reason, " It is assumed that ", listed(paired(density.assumed)), ".")
    head = (names.f if normalised else names.g)(x)
    line = sp.Tuple(equation(head, density.formula), between(density.lower, x, density.upper))
    return Step("State the density", reason, (line,))


def is_density(solved: Cases) -> Step:
    reason = Words(
        "The formula is real and nowhere negative on this range, and its integral is finite"
    )
    needs = (
        Words(", provided that ", listed(paired(solved.conditions))) if solved.conditions else ""
    )
    main = solved.main.when
    if len(solved.cases) > 1 and main is not sp.true:
        needs = Words(needs, ". The next steps take the case ", main)
    return Step("Check that it is a density", Words(reason, needs, "."), (), "checked numerically")


def integration(case: Case, density: Density, names: Names) -> Iterator[Step]:
    solution, verified = case.solution, case.checks.integral
    several = len(solution.pieces) > 1
    head = (names.f if solution.mass == 1 else names.g)(names.x)
    if several or solution.pieces[0].formula != density.formula:
        lines = [_on(piece, equation(head, piece.formula), names) for piece in solution.pieces]
        reason = "On each of these stretches the formula is smooth, and one substitution serves."
        yield Step("Split the support", reason, tuple(lines), "checked numerically")
    for piece in solution.pieces:
        if piece.inner != names.x:
            yield _substitution(piece, solution, names, several)
    yield _normalisation(case, density, names)
    lines = [_integral(piece, solution, names) for piece in solution.pieces]
    if several:
        lines = [
            _on(piece, line, names) for piece, line in zip(solution.pieces, lines, strict=True)
        ]
    reason = Words(
        "Integrate from the lower end",
        ", adding the probability of the earlier stretches." if several else ".",
        _explained(solution.cdf),
        " Differentiating the result gives the density back.",
    )
    yield Step("Integrate to the CDF", reason, tuple(lines), verified)


def _explained(formula: sp.Expr) -> Words:
    known = [text for function, text in _GLOSSARY.items() if formula.has(function)]
    return Words(" Here ", listed(known), ".") if known else Words()


def _on(piece: Piece, statement: sp.Basic, names: Names) -> sp.Basic:
    return sp.Tuple(statement, between(piece.lower, names.x, piece.upper))


def _span(piece: Piece, solution: Solution) -> Span:
    return Span(solution.variable, piece.lower, piece.upper, Witness(solution.witness.point))


def _substitution(piece: Piece, solution: Solution, names: Names, several: bool) -> Step:
    x, t, z, span = names.x, names.t, piece.chain.span, _span(piece, solution)
    slope = tidy(piece.inner.diff(x), span)
    kernel = piece.chain.kernel
    reason = Words(
        *("As ", x, " runs from ", piece.lower, " to ", piece.upper, ", "),
        *(t, " runs from ", z.start, " to ", z.end, ". "),
        f"What is left is {kernel.name}.",
    )
    constant = tidy(piece.chain.constant, span)
    new = _in_t(piece, constant, z.end, names, span)
    lines = (
        sp.Tuple(equation(t, piece.inner), equation(sp.Derivative(t, x), slope)),
        equation(sp.Integral(piece.formula, (x, piece.lower, piece.upper)), new),
    )
    title = "Substitute" + (f" on stretch {solution.pieces.index(piece) + 1}" if several else "")
    return Step(title, reason, lines, "checked numerically")


def _times(constant: sp.Expr, body: sp.Expr) -> sp.Expr:
    return body if constant == 1 else sp.Mul(constant, body)


def _in_t(piece: Piece, constant: sp.Expr, upper: sp.Expr, names: Names, span: Span) -> sp.Expr:
    """The integral after the substitution. Falling limits are turned round, for a minus sign."""
    z, limits = piece.chain.span, [piece.chain.span.start, upper]
    if span.witness.value(z.start) > span.witness.value(z.end):
        constant, limits = tidy(-constant, span), limits[::-1]
    kernel = piece.chain.kernel.integrand.xreplace({Z: names.t})
    return _times(constant, sp.Integral(kernel, (names.t, *limits)))


def _bracket(piece: Piece, constant: sp.Expr, upper: sp.Expr, names: Names, span: Span) -> sp.Expr:
    name = names.t if piece.inner != names.x else names.s
    factor, shape = piece.chain.kernel.antiderivative.as_independent(Z, as_Add=False)
    outside = tidy(constant * factor, span)
    if abs(outside) == 1:
        outside, shape = sp.S.One, outside * shape
    return _times(outside, Bracket(shape.xreplace({Z: name}), name, piece.chain.span.start, upper))


def _normalisation(case: Case, density: Density, names: Names) -> Step:
    solution, x = case.solution, names.x
    head = (names.f if solution.mass == 1 else names.g)(x)
    sides = [sp.Integral(head, (x, density.lower, density.upper))]
    if len(solution.pieces) == 1:
        (piece,) = solution.pieces
        sides.append(
            _bracket(
                piece, piece.chain.constant, piece.chain.span.end, names, _span(piece, solution)
            )
        )
    else:
        sides.append(
            sp.Add(
                *(sp.Integral(p.formula, (x, p.lower, p.upper)) for p in solution.pieces),
                evaluate=False,
            )
        )
    if solution.mass == 1:
        line = Chain(*sides, sp.S.One)
        return Step(
            "Check the total mass", "The mass is 1, as it must be.", (line,), "checked numerically"
        )
    constant = tidy(1 / solution.mass, _span(solution.pieces[0], solution))
    lines = (
        Chain(names.M, *dict.fromkeys([*sides, solution.mass])),
        Chain(names.f(x), head / names.M, density.formula / solution.mass),
    )
    reason = Words(
        "The mass is not 1, so the formula is multiplied by the constant ", constant, "."
    )
    return Step("Normalise: the mass is not 1", reason, lines, "checked numerically", notice=True)


def _integral(piece: Piece, solution: Solution, names: Names) -> sp.Basic:
    x, s, span = names.x, names.s, _span(piece, solution)
    constant = tidy(piece.chain.constant / solution.mass, span)
    terms = [sp.Integral(names.f(s), (s, piece.lower, x))]
    if piece.inner != x:
        terms.append(_in_t(piece, constant, piece.inner, names, span))
    terms.append(_bracket(piece, constant, piece.inner, names, span))
    return Chain(names.F(x), *(piece.below + term for term in terms), piece.cdf)


def inversion(case: Case, names: Names) -> Iterator[Step]:
    solution, u = case.solution, names.u
    for number, piece in enumerate(solution.pieces, 1):
        first: sp.Basic = equation(piece.cdf, u)
        title = Words("Solve ", equation(names.F(names.x), u))
        if len(solution.pieces) > 1:
            first, title = (
                sp.Tuple(first, between(piece.below, u, piece.above)),
                Words(title, f" on stretch {number}"),
            )
        moves = _condensed([m for m in piece.moves if m.left != piece.cdf or m.right != u])
        parts = [part for move in moves for part in ("; ", move.reason)][1:]
        reason = Words("Line by line: ", *parts, ". ") if parts else Words("It is solved already. ")
        reason = Words(
            reason,
            "The CDF rises here, so this is the only root in range.",
            _explained(piece.quantile),
        )
        lines = (first, *(equation(move.left, move.right) for move in moves))
        yield Step(title, reason, lines, case.checks.inverse)


def _condensed(moves: list[Move]) -> list[Move]:
    """A change of signs needs no line if a division follows, nor a move that the next undoes."""
    kept: list[Move] = []
    for move in moves:
        if kept and kept[-1].factor == -1 and move.factor not in (1, -1):
            move = replace(move, reason=Words(kept.pop().reason, " and ", move.reason))
        if len(kept) > 1 and move.left == -kept[-2].left:
            kept.pop()
            move = replace(move, reason="change the signs", factor=sp.S.NegativeOne)
        kept.append(move)
    return kept


def sampler(case: Case, names: Names) -> Step:
    quantile = case.solution.quantile
    assert quantile is not None
    reason = Words(
        *("If ", names.U, " is uniform on (0, 1), then ", names.X, " is at most ", names.x),
        *(" exactly when ", names.U, " is at most ", names.F(names.x), ". So ", names.X),
        " has this CDF.",
    )
    drawn = _renamed(quantile, names.u, names.U)
    return Step(
        "The sampler", reason, (Chain(names.X, names.Q(names.U), drawn),), case.checks.inverse
    )


def _renamed(expression: sp.Expr, old: sp.Symbol, new: sp.Symbol) -> sp.Expr:
    with sp.evaluate(False):
        return expression.xreplace({old: new})


def other_case(case: Case, names: Names) -> Step:
    solution, special = case.solution, isinstance(case.when, sp.Eq)
    why = "the formulas above divide by zero" if special else "signs or limits differ"
    lines = [sp.Tuple(equation(names.F(names.x), solution.cdf), case.when)]
    if solution.quantile is not None:
        lines.append(sp.Tuple(equation(names.Q(names.u), solution.quantile), case.when))
    reason = Words("When ", case.when, f", {why}. The same method then gives:")
    return Step(
        "A special value" if special else "Another case",
        reason,
        tuple(lines),
        "checked numerically",
    )


def computed_form(listing: Program, error: float, tolerance: float, names: Names) -> Step:
    reason = Words(
        "This is the same quantile, arranged to keep its digits in both tails",
        Words(", with ", equation(names.v, 1 - names.u)) if names.v in listing.inputs else "",
        f". Against high-precision values, down to probability 1e-100, its error is {error:.0e}.",
    )
    if not error <= tolerance:
        reason = Words(
            "This is the same quantile, arranged to keep what digits it can",
            Words(", with ", equation(names.v, 1 - names.u)) if names.v in listing.inputs else "",
            ". It still loses some far out in a tail. The sampler bounds the error of each value,",
            " and computes those that miss the tolerance by a slower method.",
        )
    return Step("The computed form", reason, (), "checked numerically", listing=listing)
