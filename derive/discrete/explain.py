"""The steps from a mass function to its sampler."""

from collections.abc import Sequence

import sympy as sp

from derive.density import Density
from derive.discrete.antidifference import Antidifference
from derive.explain.names import Names, equation, listed
from derive.explain.numeric import at_values
from derive.notation import Chain
from derive.region import Point
from derive.steps import Step, Verified, Words
from samplers.series import Series

MOST_SHOWN = 16  # rows of a table
_GUIDE = " A guide table, with an entry for each of many equal cells, finds it with little search."
_INTERVALS = (
    "Each outcome gets an interval as long as its probability. The ends are running totals."
)


def within(lower: sp.Expr, name: sp.Expr, upper: sp.Expr, closed: bool = True) -> sp.Basic:
    """lower <= name <= upper, where an infinite end, and the lower unless `closed`, is left out."""
    above = sp.Le if closed and not lower.is_infinite else sp.Lt
    below = sp.Lt if upper.is_infinite else sp.Le
    return sp.And(
        above(lower, name, evaluate=False), below(name, upper, evaluate=False), evaluate=False
    )


def understood(mass: Density, names: Names, total: sp.Expr | None) -> Step:
    k = mass.variable
    reason = Words("This is the formula as it was understood, for whole numbers ", k, ".")
    if mass.assumed:
        reason = Words(reason, " It is assumed that ", listed(mass.assumed), ".")
    line = equation(_head(names, total), mass.formula), within(mass.lower, k, mass.upper)
    return Step("State the mass function", reason, (sp.Tuple(*line),))


def telescoped(found: Antidifference, T: sp.FunctionClass, names: Names, total: sp.Expr) -> Step:
    k = names.x
    lines = equation(_head(names, total), T(k + 1) - T(k)), equation(T(k), found.expression)
    reason = "Each term is a difference, so in a sum all but the two ends cancel."
    return Step(
        "Write each term as a difference",
        reason,
        lines,
        "proved" if found.proved else "checked numerically",
    )


def is_mass(conditions: Sequence[sp.Basic], at: Point | None = None) -> Step:
    reason = Words("Every term is real and not negative, and their sum is finite")
    if conditions:
        reason = Words(reason, ", provided that ", listed(conditions))
    if at:
        reason = Words(
            reason, ". This was tried", at_values(at), ", and a sampler checks its own values"
        )
    return Step("Check that it is a mass function", Words(reason, "."), (), "checked numerically")


def unchecked() -> Step:
    reason = "No trial values of the parameters gave a mass function. A sampler checks its own."
    return Step("Check that it is a mass function", reason, notice=True)


def normalisation(
    whole: sp.Expr, total: sp.Expr | None, names: Names, verified: Verified, about: str = ""
) -> Step:
    """`whole` is the sum as written out, and `total` its value if that is known."""
    if total == 1:
        return Step(
            "Check the total mass",
            "The mass is 1, as it must be.",
            (Chain(whole, total),),
            verified,
        )
    k, M = names.x, names.M
    lines = Chain(M, *dict.fromkeys([whole, total or whole])), equation(names.f(k), names.g(k) / M)
    reason = Words("The mass is not 1, so every term is divided by ", total or M, ".", about)
    return Step("Normalise: the mass is not 1", reason, lines, verified, notice=True)


def total_sum(mass: Density, names: Names, total: sp.Expr | None) -> sp.Expr:
    return sp.Sum(_head(names, total), (mass.variable, mass.lower, mass.upper))


def about(log_total: float, at: Point) -> Words:
    return Words(
        " By summing, it is ", sp.exp(sp.Float(log_total, 20)).evalf(10), at_values(at), "."
    )


def partial_sums(mass: Density, cdf: sp.Expr, names: Names) -> Step:
    k, j = mass.variable, names.symbol("j", "i", "m")
    line = Chain(names.F(k), sp.Sum(names.f(j), (j, mass.lower, k)), cdf)
    reason = Words(
        "Sum from the lower end. The result rises with ", k, " between the integers too."
    )
    return Step("Sum to the CDF", reason, (line,), "checked numerically")


def intervals(
    outcomes: Sequence[sp.Basic], edges: Sequence[sp.Expr], names: Names, omitted: int = 0
) -> Step:
    """`edges` are the running totals from 0, for the outcomes that are shown."""
    lines = tuple(
        sp.Tuple(equation(names.X, outcome), within(start, names.U, end, closed=False))
        for outcome, start, end in zip(outcomes, edges, edges[1:], strict=False)
        if start != end
    )
    reason = Words(
        _INTERVALS,
        f" {omitted:,} more outcomes follow these." if omitted else "",
    )
    return Step("Cut the unit interval", reason, lines, "proved")


def rounded_up(quantile: sp.Expr, names: Names) -> Step:
    reason = Words(
        *(
            "If ",
            names.U,
            " is uniform on (0, 1), the draw is the least integer ",
            names.x,
            " with ",
        ),
        *(sp.Ge(names.F(names.x), names.U, evaluate=False), ". So the root is rounded up."),
    )
    with sp.evaluate(False):
        drawn = quantile.xreplace({names.u: names.U})
    return Step("The sampler", reason, (equation(names.X, drawn),), "checked numerically")


def fall_back(why: str, law: Series | None, at: Point) -> Step:
    reason = Words(why, " So the terms are summed from each end, and both tails keep their digits.")
    if law is not None:
        rest = "The rest add up to less than the smallest float."
        if law.stretches:
            rest = "The rest are summed by the Euler-Maclaurin formula."
        reason = Words(
            *(reason, f" The table lists {law.outcomes.size:,} terms", at_values(at), f". {rest}"),
            f" The error measured against high precision is {law.error:.0e}.",
        )
    return Step("Sum the terms numerically", reason, (), "checked numerically" if law else "given")


def looked_up(names: Names, count: float) -> Step:
    reason = Words(
        *("Draw ", names.U, " uniform on (0, 1), and take the outcome whose interval holds it."),
        _GUIDE if count > MOST_SHOWN else "",
    )
    return Step("The sampler", reason, (equation(names.X, names.Q(names.U)),), "proved")


def unlisted_intervals(mass: Density, names: Names) -> Step:
    k, j, F = names.x, names.symbol("j", "i", "m"), names.F
    lines = (
        equation(F(k), sp.Sum(names.f(j), (j, mass.lower, k))),
        sp.Tuple(equation(names.X, k), within(F(k - 1), names.U, F(k), closed=False)),
    )
    return Step("Cut the unit interval", _INTERVALS, lines, "proved")


def _head(names: Names, total: sp.Expr | None) -> sp.Expr:
    return (names.f if total == 1 else names.g)(names.x)
