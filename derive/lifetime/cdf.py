"""The numeric law of a CDF or survival function: atoms at its jumps, and quadrature of its slope."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations, islice
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from derive.arithmetic.precise import at_precision, precise
from derive.density import Density
from derive.errors import Error
from derive.lifetime.faults import backwards, plain_fault, refusal, reworded, shown, written
from derive.lifetime.given import Given, as_cdf, factored
from derive.numeric.breaks import STEPPED, Crowded, break_points
from derive.numeric.evaluator import Evaluator, Structure
from derive.numeric.integrand import End
from derive.numeric.inversion import Inverter
from derive.numeric.refusals import checked_ends
from derive.region import Point
from samplers.atoms import WithAtoms

_BITS = 2400
_APPROACH = sp.Rational(1, 10**90), sp.Rational(1, 10**180)  # break points have 200 digits
_TAILS = np.array([1e-100, 1e-12, 0.01, 0.4])
_SUPPORTS_TRIED = 15
_JUMPING = (sp.Piecewise, sp.sign, sp.Heaviside, sp.Abs, sp.acot, sp.atan, sp.atan2, *STEPPED)


class CdfInverter:
    def __init__(self, given: Given) -> None:
        self.given, self.structure = given, Structure(given.variable)
        self.cdf = as_cdf(given.formula, given.kind)
        slope = factored(self.structure.slope(self.cdf))
        self.density = Density(slope, given.variable, given.lower, given.upper)
        self.inverter = Inverter(self.density)

    @np.errstate(all="ignore")
    def law(self, point: Point, tolerance: float) -> Any:
        problem = _Problem(self, point, tolerance)
        try:
            return problem.law()
        except Error as error:
            if error.cause in ("accuracy", "limit", "empty-support", "parameter"):
                raise
            raise problem.explained(error) from None


@dataclass(frozen=True)
class _Problem:
    owner: CdfInverter
    point: Point
    tolerance: float

    @property
    def given(self) -> Given:
        return self.owner.given

    @cached_property
    def ends(self) -> tuple[End, End]:
        return checked_ends(self.given, self.point)

    @cached_property
    def places(self) -> list[End]:
        """The ends, and between them each point at which the formula could jump or pass 0 or 1."""
        evaluator, formula = Evaluator(self.owner.structure, self.point), self.given.formula
        try:
            inner = break_points(evaluator, formula, *self.ends, [1 - formula])
            return [self.ends[0], *inner, self.ends[1]]
        except Crowded:
            fault, advice = "has thousands of jumps or kinks", "For whole numbers, use from_pmf."
            raise refusal("limit", self.given, self.point, fault, advice) from None

    def law(self) -> Any:
        places = self.places if self.given.formula.has(*_JUMPING) else self.ends
        jumps = {float(x): self._jump(x) for x in places if isinstance(x, Fraction)}
        atoms = {place: mass for place, mass in jumps.items() if mass}
        try:
            continuous = self.owner.inverter.law(self.point, self.tolerance)
        except Error as error:
            if error.cause != "zero":
                raise reworded(error, "The density that it implies") from None
            continuous = None
        ends = float(self.ends[0]), float(self.ends[1])
        weight = math.exp(min(continuous.log_mass, 700)) if continuous else 0.0
        law = WithAtoms(np.array([*atoms]), np.array([*atoms.values()]), ends, continuous, weight)
        self._require_agreement(law)
        return law if atoms else continuous

    def _jump(self, place: Fraction) -> float:
        left, left_doubt = self._beside(place, -1) if place != self.ends[0] else (0, 0)
        right, right_doubt = self._beside(place, 1) if place != self.ends[1] else (1, 0)
        jump = right - left
        if not abs(jump) > 2 * (left_doubt + right_doubt) or jump.imag:
            return 0.0
        if jump < 0:
            first, second = (shown(as_cdf(side, self.given.kind)) for side in (left, right))
            where = f"{self.given.variable} = {shown(place)}"
            fault = f"{backwards(self.given)} from {first} to {second} at {where}"
            raise refusal("negative", self.given, self.point, fault)
        return float(jump)

    def _beside(self, place: End, side: int) -> tuple[Any, Any]:
        """The limit of the CDF from one side, and how far it may be off."""
        if isinstance(place, float):
            points = [-side / step for step in _APPROACH]
        else:
            points = [place + side * step * (abs(place) or 1) for step in (*_APPROACH, 0)]
        near, nearer, *there = (
            at_precision(self.owner.cdf, {**self.point, self.given.variable: sp.S(x)}, _BITS)
            for x in points
        )
        if there and abs(nearer - there[0]) < 0.999 * abs(near - there[0]):
            return there[0], abs(nearer - there[0])
        return nearer, abs(nearer - near)

    def _require_agreement(self, law: WithAtoms) -> None:
        """Hold both tails against the formula. Only a wrong limit leaves a gap far out."""
        x, cdf = self.given.variable, self.owner.cdf
        sides = (cdf, law.ppf, law.cdf, law.lower), (1 - cdf, law.isf, law.sf, law.upper)
        for upper, (formula, invert, tail, end) in enumerate(sides):
            points = invert(_TAILS) if law.weight or law.places.size else np.zeros(1)
            points = points[(law.lower < points) & (points < law.upper)]
            if np.isinf(end) and not points.size:
                points = np.array([math.copysign(1e300, end)])
            scales = tail(points) + np.nan_to_num(abs(points) * np.exp(law.logpdf(points)))
            for at, found, scale in zip(points, tail(points), scales, strict=True):
                gap = precise(formula, {**self.point, x: at}).real - found
                allowed = 100 * self.tolerance * scale + 1e-300
                if abs(gap) > allowed and abs(gap) > allowed + self._rounding(formula, at):
                    raise self._mismatch(at, gap, float(end), bool(upper))

    def _rounding(self, formula: sp.Expr, at: float) -> Any:
        """What the formula owes to the last bits of the values, as when 0.3 + 0.7 is not 1."""
        point = {**self.point, self.given.variable: at}
        moved = ({**point, name: point[name] * (1 + 2.0**-51)} for name in self.point)
        return sum(abs(precise(formula, other) - precise(formula, point)) for other in moved)

    def _mismatch(self, at: float, gap: Any, end: float, upper: bool) -> Error:
        given, x = self.given, self.given.variable
        if math.isfinite(end):
            fault = f"differs by {shown(gap)} from the integral of its slope at {x} = {shown(at)}"
            return refusal("accuracy", given, self.point, fault)
        to_one = upper == (given.kind == "CDF")
        limit = shown(1 - gap if to_one else gap)
        fault = f"tends to {limit}, not {int(to_one)}, as {x} -> {shown(end)}"
        advice = f"A probability of {shown(gap)} is missing. Rescale it, or end the support sooner."
        return refusal("diverges", given, self.point, fault, advice if gap > 0 else "")

    def explained(self, error: Error) -> Error:
        """The refusal, with a plainer witness if there is one, and with what was perhaps meant."""
        plain = plain_fault(self.given, self.point, self.places)
        if plain:
            error = refusal(plain[0], self.given, self.point, plain[1])
        advice = self._meant()
        return Error(error.cause, f"{str(error).partition('. ')[0]}. {advice}") if advice else error

    def _meant(self) -> str | None:
        """Another support, or the other kind, with which the formula runs smoothly from 0 to 1."""
        given = self.given
        other = ("survival function", "from_sf") if given.kind == "CDF" else ("CDF", "from_cdf")
        supports = sorted(combinations(self.places[:12], 2), key=lambda e: (e[0] < 0, e[0] - e[1]))
        for lower, upper in islice(supports, _SUPPORTS_TRIED):
            limits = self._beside(lower, 1)[0], self._beside(upper, -1)[0]
            for ends, kind in (((0, 1), given.kind), ((1, 0), other[0])):
                if not all(map(mpmath.almosteq, limits, ends, [1e-9] * 2)):
                    continue
                meant = replace(given, lower=sp.S(lower), upper=sp.S(upper), kind=kind)
                with suppress(Error):
                    _Problem(CdfInverter(meant), self.point, 1e-6).law()
                    support = f"({written(lower, self.point)}, {written(upper, self.point)})"
                    wish = "that support" if kind == given.kind else other[1]
                    return f"It is a {kind} on {support}: did you mean {wish}?"
        return None
