"""The law of variables that have no closed form: a table of their density, inverted."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from derive.errors import Error
from derive.joint.density import Columns, JointDensity, described, is_nested
from derive.joint.landmarks import Chart
from derive.joint.refusals import require_positive
from derive.region import Point
from samplers import boxes, columns
from samplers.law import Array

COARSEST = 1e-5  # a table that is worse is refused, unless the tolerance allows it
_FINEST = 1e-13  # asking for more would only chase rounding


class Table:
    """`error` is the estimated distance from the true distribution, as a probability."""

    @np.errstate(all="ignore")
    def __init__(self, density: JointDensity, point: Point, tolerance: float) -> None:
        heights = _Heights(density, point)
        found, backwards = heights.survey(tolerance), dict(reversed(list(density.ranges.items())))
        if not found.error <= max(tolerance, COARSEST) and is_nested(backwards):
            other = _Heights(replace(density, ranges=backwards), point)
            if (second := other.survey(tolerance)).error < found.error:
                heights, found = other, second
        if not found.error <= COARSEST:
            # Floats come no nearer than this to an end that is not 0.
            heights.require_convergence(1e-4, 1e-6, "seems to diverge")
        if not found.error <= max(tolerance, COARSEST):
            raise _shortfall(found.error, heights.where(*found.worst))
        self.order, self._chart = tuple(heights.density.ranges), heights.chart
        self.log_mass, self.error, self.size = found.log_mass, found.error, len(found.boxes.arms)
        self._columns = columns.Columns(found.boxes)

    @np.errstate(all="ignore")
    def transform(self, u: Array) -> Columns:
        """The variables, for rows of uniforms whose columns are in `order`."""
        arms, positions = self._columns.transform(u)
        known = self._chart.place(arms.T, positions.T)[0]
        return {x: known[x] for x in self.order}


class _Heights:
    """The logarithm of the density in the coordinates of its chart."""

    def __init__(self, density: JointDensity, point: Point) -> None:
        self.density, self.chart = density, Chart(density, point)
        self._given = f" when {described(point)}" if point else ""

    def __call__(self, arms: Any, positions: Any) -> Array:
        known, log_slope = self.chart.place(arms, positions)
        logs = self.density.logarithm(known)
        require_positive(self.density, known, np.isnan(logs) & (log_slope > -np.inf))
        logs = logs + log_slope
        return np.where(logs < np.inf, logs, -np.inf)  # a point that was rounded onto a pole

    def survey(self, tolerance: float) -> boxes.Survey:
        if self.chart.is_crowded:
            message = "The formula has more separate peaks than a table can be sure to find."
            raise Error("limit", f"{message} Sample the terms of a mixture one by one.")
        self.require_convergence(1e-50, 1e-70, "diverges")
        if found := boxes.survey(self, self.chart.arms, max(tolerance, _FINEST)):
            return found
        raise Error("zero", f"The formula is zero all over the support{self._given}.")

    def require_convergence(self, near: float, nearer: float, verdict: str) -> None:
        if place := boxes.unbounded(self, self.chart.arms, near, nearer):
            raise Error(
                "diverges",
                f"The integral {verdict} near {self.where(*place)}. Check the formula, its "
                "parameters and its support.",
            )

    def where(self, arms: Any, position: Array) -> str:
        known = self.chart.place(arms, position)[0]
        return ", ".join(f"{x} = {_roughly(known[x])}" for x in self.density.ranges) + self._given


def _shortfall(error: float, where: str) -> Error:
    advice = "Try a smaller support, or variables in which the density is smoother."
    if error < 0.01:
        advice += f" Or pass tolerance={10.0 ** math.ceil(math.log10(error)):g} to accept it."
    return Error(
        "accuracy",
        "No closed form serves, and a table of the density is off by a probability of "
        f"{min(1, error):.0e}, most of all near {where}. {advice}",
    )


def _roughly(x: float) -> str:
    return f"{x if abs(x) > 1e-30 else 0:.4g}" if abs(x) < 1e30 else "oo" if x > 0 else "-oo"
