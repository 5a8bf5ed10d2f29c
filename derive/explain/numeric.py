"""The steps of numeric inversion, and why it was needed."""

import math
from collections.abc import Iterator

import sympy as sp

from derive.density import Density
from derive.explain.names import Names, equation, listed
from derive.numeric.law import NumericLaw
from derive.region import Point
from derive.steps import Step, Words


def at_values(point: Point) -> Words:
    shown = [equation(name, sp.Float(value, 4)) for name, value in point.items()]
    return Words(" at ", listed(shown)) if shown else Words()


def mass_by_quadrature(
    density: Density, law: NumericLaw | None, point: Point, normalised: bool, names: Names
) -> Iterator[Step]:
    """`law` is the one at `point`, or None if no values were found that give a density."""
    again = (
        " This is checked again for the values that a sampler is given."
        if density.parameters
        else ""
    )
    if law is None:
        reason = (
            "None of the trial values of the parameters gave a density. A sampler checks its own."
        )
        yield Step("Check that it is a density", reason, notice=True)
    else:
        reason = Words(
            "The formula is real and nowhere negative on this range",
            at_values(point),
            ", and its integral is finite.",
            again,
        )
        yield Step("Check that it is a density", reason, (), "checked numerically")
    x = density.variable
    total = sp.Integral((names.f if normalised else names.g)(x), (x, density.lower, density.upper))
    if normalised:
        reason = Words("By quadrature the mass is 1", at_values(point), ", as it must be.")
        yield Step(
            "Check the total mass", reason, (equation(total, sp.S.One),), "checked numerically"
        )
        return
    reason = Words("The formula is divided by its mass, ", names.M, ".")
    if law is not None:
        mass, constant = (
            sp.exp(sp.Float(sign * law.log_mass, 20)).evalf(_digits(law)) for sign in (1, -1)
        )
        reason = Words(
            "By quadrature the mass is ",
            mass,
            at_values(point),
            ", so the formula is multiplied by the constant ",
            constant,
            ".",
        )
    lines = equation(names.M, total), equation(names.f(x), names.g(x) / names.M)
    yield Step(
        "Normalise: the mass is not 1",
        reason,
        lines,
        "checked numerically" if law else "given",
        notice=True,
    )


def _digits(law: NumericLaw) -> int:
    return max(1, min(12, int(-math.log10(law.error + 1e-15 * abs(law.log_mass) + 1e-16))))


def fall_back(why: str, density: Density, has_cdf: bool, names: Names) -> Step:
    x, s = names.x, names.s
    lines = (
        () if has_cdf else (equation(names.F(x), sp.Integral(names.f(s), (s, density.lower, x))),)
    )
    return Step("Turn to numeric inversion", why, lines)


def numeric_sampler(law: NumericLaw | None, point: Point, has_cdf: bool, names: Names) -> Step:
    reason = Words(
        "The density is integrated from each end, so that both tails keep their digits, and ",
        *(equation(names.F(names.x), names.u), " is solved by root-finding."),
        " Large runs draw from a table of the roots.",
    )
    if law is not None:
        reason = Words(
            *(
                reason,
                f" With {law.panels} panels",
                at_values(point),
                ", the error measured against an",
            ),
            f" independent quadrature is {law.error:.0e}.",
            " The closed CDF agrees." if has_cdf else "",
        )
    reason = Words(reason, " Here ", names.U, " is uniform on (0, 1).")
    return Step(
        "The sampler",
        reason,
        (equation(names.X, names.Q(names.U)),),
        "checked numerically" if law else "given",
    )
