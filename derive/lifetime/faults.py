"""Why a formula is no CDF, survival function or hazard: a witness, and what to try."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import sympy as sp

from derive.arithmetic.precise import precise
from derive.equality import spread
from derive.errors import Cause, Error
from derive.lifetime.given import Given, as_cdf
from derive.numeric.integrand import End
from derive.region import Point

_SHARES = np.array([0.5, 0.25, 0.75, 0.1, 0.9, 0.01, 0.99])


def refusal(cause: Cause, given: Given, point: Point, fault: str, advice: str = "") -> Error:
    listed = ", ".join(f"{name} = {value:.15g}" for name, value in point.items())
    when = f" when {listed}" if listed else ""
    advice = advice or "Check the formula, its parameters and its support."
    return Error(cause, f"The {given.kind} {fault}{when}. {advice}")


def shown(number: End | mpmath.mpf) -> str:
    if mpmath.isinf(float(number)) and not isinstance(number, mpmath.mpf):
        return "oo" if number > 0 else "-oo"
    value = mpmath.mpf(float(number)) if isinstance(number, Fraction) else mpmath.mpf(number)
    digits = 6 if abs(value - 1) > 1e-5 else 16
    return mpmath.nstr(value, digits).removesuffix(".0")


def plain_fault(given: Given, point: Point, places: list[End]) -> tuple[Cause, str] | None:
    """A fault that shows at round numbers between the places, which makes the plainest witness."""
    x, values = given.variable, {}
    for at in _round_numbers(places):
        value = values[at] = precise(given.formula, {**point, x: at})
        if value.imag:
            return "complex", f"is not a real number at {x} = {shown(at)}"
        if value < 0 or value > 1:
            return "negative", f"is {shown(value)} at {x} = {shown(at)}, which is no probability"
    for (left, first), (right, second) in pairwise(sorted(values.items())):
        if as_cdf(first, given.kind) - as_cdf(second, given.kind) > 1e-15:
            return "negative", (
                f"{backwards(given)} from {shown(first)} at {x} = {shown(left)} "
                f"to {shown(second)} at {x} = {shown(right)}"
            )
    return None


def backwards(given: Given) -> str:
    return "decreases" if given.kind == "CDF" else "increases"


def _round_numbers(places: list[End]) -> Iterator[float]:
    for lower, upper in sorted(pairwise(map(float, places[:40])), key=lambda ends: -ends[1]):
        rounded = (float(f"{x:.2g}") for x in spread(lower, upper, _SHARES))
        yield from (x for x in rounded if lower < x < upper)


def reworded(error: Error, subject: str) -> Error:
    """A refusal by quadrature, which knew the formula only as a density."""
    message = (
        str(error).replace("The formula", subject).replace("The integral", f"{subject}'s integral")
    )
    return Error(error.cause, message.partition(" It is a density")[0])


def written(place: End, point: Point) -> str:
    """An end of a support, by its name if it is a parameter."""
    names: list[sp.Symbol] = [name for name, value in point.items() if value == float(place) != 0]
    return names[0].name if len(names) == 1 else shown(place)
