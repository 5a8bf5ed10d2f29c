"""The law of variables that have no closed form: a table of their density, inverted."""

import math
from typing import Any

import numpy as np

from derive.errors import Error
from derive.joint.density import Columns, JointDensity, described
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
        self.density, self._chart = density, Chart(density, point)
        self._given = f" when {described(point)}" if point else ""
        self._require_convergence(1e-50, 1e-70)
        found = boxes.survey(self._log_height, self._chart.arms, max(tolerance, _FINEST))
        if found is None:
            raise Error("zero", f"The formula is zero all over the support{self._given}.")
        if not found.error <= COARSEST:
            self._require_convergence(1e-4, 1e-6)  # floats come no nearer to an end that is not 0
        if not found.error <= max(tolerance, COARSEST):
            raise self._shortfall(found)
        self.log_mass, self.error, self.size = found.log_mass, found.error, len(found.boxes.arms)
        self._columns = columns.Columns(found.boxes)

    @np.errstate(all="ignore")
    def transform(self, u: Array) -> Columns:
        """The variables, for rows of uniforms."""
        arms, positions = self._columns.transform(u)
        known = self._chart.place(list(arms.T), list(positions.T))[0]
        return {x: known[x] for x in self.density.ranges}

    def _log_height(self, arms: Any, positions: Any) -> Array:
        known, log_slope = self._chart.place(arms, positions)
        logs = self.density.logarithm(known)
        require_positive(self.density, known, np.isnan(logs) & (log_slope > -np.inf))
        logs = logs + log_slope
        return np.where(logs < np.inf, logs, -np.inf)  # a point that was rounded onto a pole

    def _require_convergence(self, near: float, nearer: float) -> None:
        if place := boxes.unbounded(self._log_height, self._chart.arms, near, nearer):
            raise Error(
                "diverges",
                f"The integral diverges near {self._where(*place)}. Check the formula, its "
                "parameters and its support.",
            )

    def _where(self, arms: Any, position: Array) -> str:
        known = self._chart.place(arms, position)[0]
        return ", ".join(f"{x} = {_roughly(known[x])}" for x in self.density.ranges) + self._given

    def _shortfall(self, found: boxes.Survey) -> Error:
        advice = "Try a smaller support, or variables in which the density is smoother."
        if found.error < 0.01:
            advice += (
                f" Or pass tolerance={10.0 ** math.ceil(math.log10(found.error)):g} to accept it."
            )
        return Error(
            "accuracy",
            f"The density has no closed form, and its table is off by a probability of "
            f"{min(found.error, 1):.0e}, most of all near {self._where(*found.worst)}. {advice}",
        )


def _roughly(x: float) -> str:
    return f"{x * (abs(x) > 1e-30):.4g}" if abs(x) < 1e30 else "oo" if x > 0 else "-oo"
