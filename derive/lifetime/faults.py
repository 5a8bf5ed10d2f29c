"""The words of a refusal: why a formula is no CDF, survival function or hazard, with a witness."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import mpmath
import numpy as np

from derive.arithmetic.precise import precise
from derive.diagnosis import ADVICE, Diagnosis
from derive.equality import spread
from derive.errors import Cause, Error
from derive.lifetime.given import Given, as_cdf
from derive.numeric.integrand import End
from derive.region import Point

_SHARES = np.array([0.5, 0.25, 0.75, 0.1, 0.9, 0.01, 0.99, 1e-12, 1 - 1e-12])
_STRETCHES_TRIED = 40
_UNSURE = 1e-100  # this near 0 or 1, a formula may have cancelled beyond any working precision


def refusal(cause: Cause, given: Given, point: Point, fault: str, advice: str = ADVICE) -> Error:
    listed = ", ".join(f"{name} = {value:.15g}" for name, value in point.items())
    opening = f"When {listed}, the" if listed else "The"
    return Diagnosis(cause, f"{opening} {given.kind} {fault}.", advice)


def reworded(error: Error, subject: str) -> str:
    """The message of a refusal by quadrature, which took its formula for a density."""
    found = Diagnosis.of(error)  # a support on which it is a density is no help here
    message = f"{found.fault} {found.advice}".rstrip().replace("The formula", subject)
    return message.replace("The integral", f"{subject}'s integral")


def shown(number: Any) -> str:
    """In 6 digits, or in as many as tell it from 1."""
    value = mpmath.mpmathify(number)
    if mpmath.isinf(value):
        return "oo" if value > 0 else "-oo"
    return mpmath.nstr(value, 6 if abs(value - 1) > 1e-5 else 16).removesuffix(".0")


def named(place: End, point: Point) -> str:
    """An end of a support, by its name if it is a parameter."""
    names = [name.name for name, value in point.items() if value == float(place) != 0]
    return names[0] if len(names) == 1 else shown(place)


def backwards(given: Given) -> str:
    return "decreases" if given.kind == "CDF" else "increases"


def plain_refusal(given: Given, point: Point, places: list[End]) -> Error | None:
    """For a fault that shows at round numbers between the places: the plainest witness."""
    x, values = given.variable, {}
    for at in _round_numbers(places):
        value = precise(given.formula, {**point, x: at})
        if min(abs(value), abs(1 - value)) < _UNSURE:
            continue
        if value.imag or mpmath.isnan(value):
            return refusal("complex", given, point, f"has no real value at {x} = {shown(at)}")
        if value < 0 or value > 1:
            fault = f"is {shown(value)} at {x} = {shown(at)}, which is no probability"
            return refusal("negative", given, point, fault)
        values[at] = value
    for (left, first), (right, second) in pairwise(sorted(values.items())):
        if as_cdf(first, given.kind) - as_cdf(second, given.kind) > 1e-15:
            fault = (
                f"{backwards(given)} from {shown(first)} at {x} = {shown(left)} "
                f"to {shown(second)} at {x} = {shown(right)}"
            )
            return refusal("negative", given, point, fault)
    return None


def _round_numbers(places: list[End]) -> Iterator[float]:
    ends = pairwise(map(float, places[:_STRETCHES_TRIED]))
    for lower, upper in sorted(ends, key=lambda pair: -pair[1]):
        rounded = (float(f"{x:.2g}") for x in spread(lower, upper, _SHARES))
        yield from (x for x in rounded if lower < x < upper)
