"""The numeric answer at one point of the parameters, against which a closed form is held."""

import math
from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.arithmetic.precise import precise
from derive.density import Density
from derive.errors import Error
from derive.numeric.inversion import Inverter
from derive.numeric.law import NumericLaw
from derive.region import Point, Region
from derive.symbolic.cases import plausible_points
from derive.symbolic.solution import Solution
from derive.symbolic.span import Stuck

_TRIAL_POINTS = 3


@dataclass(frozen=True)
class Reference:
    point: Point
    law: NumericLaw | None = None
    refusal: Error | None = None

    @classmethod
    def at(cls, density: Density, point: Point, tolerance: float) -> "Reference":
        values = {name: np.array(value) for name, value in point.items()}
        try:
            return cls(point, Inverter(density).law(values, tolerance))
        except Error as refusal:
            return cls(point, refusal=refusal)

    @classmethod
    def anywhere(cls, density: Density, tolerance: float) -> "Reference":
        """At the first of a few ordinary points that gives a law, or else at the very first."""
        region = Region.of(density.parameters, density.assumed)
        likely = plausible_points(density, region)
        points = (likely if likely.size else region).points(_TRIAL_POINTS, share=0.3)
        tried = []
        for point in points:
            tried.append(cls.at(density, point, tolerance))
            if tried[-1].law:
                return tried[-1]
        return tried[0] if tried else cls({})

    @property
    def is_no_density(self) -> bool:
        """A refusal on other grounds says only that quadrature fell short."""
        return self.refusal is not None and self.refusal.cause not in ("accuracy", "limit")

    @property
    def has_unit_mass(self) -> bool:
        return self.law is not None and abs(self.law.log_mass) < max(1e-11, 10 * self.law.error)

    def confirm(self, solution: Solution) -> None:
        """Quadrature knows nothing of the substitutions, so it would see a lost piece or branch."""
        if self.is_no_density:
            raise Stuck("the closed form found does not hold where it was tested")
        if self.law is None:
            return
        log_mass = float(precise(sp.log(solution.mass), self.point))
        places = self.law.ppf(np.array([0.1, 0.37, 0.5]))
        places = places[(places > self.law.lower) & (places < self.law.upper)]
        closed = [precise(solution.cdf, {**self.point, solution.variable: x}).real for x in places]
        same_mass = math.isclose(log_mass, self.law.log_mass, rel_tol=1e-9, abs_tol=1e-6)
        if not (
            same_mass and np.allclose(np.array(closed, float), self.law.cdf(places), atol=1e-4)
        ):
            raise Stuck("the closed form found disagrees with quadrature")
