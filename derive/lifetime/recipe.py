"""How a derivation from a CDF, a survival function or a hazard turns values into a sampler."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.precise import precise
from derive.arithmetic.program import Program
from derive.density import Values
from derive.errors import Error
from derive.lifetime.cdf import CdfInverter
from derive.lifetime.given import Given, glance
from derive.lifetime.hazard import HazardInverter
from derive.numeric.inversion import Inverter
from derive.numeric.logarithm import bounded_log
from derive.recipe import DensityRecipe
from derive.region import Point, Region
from derive.sampler import Sampler
from derive.stable.forms import Forms
from derive.stable.law import ClosedLaw, Inputs
from derive.symbolic.cases import Cases
from derive.values import distinct_sets, naming_broken, shape_of
from samplers.collection import Collection
from samplers.law import Array, Law
from samplers.uniform import blocks

_SUSPECTS_CHECKED = 3  # in each block of values


class MixedForms(Forms):
    """Forms whose support takes in the atoms, which may lie apart from the continuous part."""

    @property
    def atoms(self) -> tuple[sp.Expr, ...]:
        solutions: list[Any] = [case.solution for case in self.solved.cases]
        return tuple(atom.place for solution in solutions for atom in solution.atoms)

    @cached_property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        hulls = []
        for case in self.solved.cases:
            solution: Any = case.solution
            places = [solution.pieces[0].lower, solution.pieces[-1].upper]
            places += [atom.place for atom in solution.atoms]
            hulls.append(sorted(places, key=solution.witness.value))
        return self.solved.joined([h[0] for h in hulls]), self.solved.joined([h[-1] for h in hulls])

    @cached_property
    def logpdf(self) -> Program:
        inner, smooth = super().logpdf, Forms(self.solved, self.v, self.conditions).ends
        if smooth == self.ends:
            return inner
        outside = (-sp.oo, self.x < smooth[0]), (-sp.oo, self.x > smooth[1])
        return Program(inner.lines, sp.Piecewise(*outside, (inner.result, True), evaluate=False))


@dataclass(frozen=True)
class LifetimeRecipe(DensityRecipe):
    """`density` is that of the continuous part."""

    given: Given = field(kw_only=True)
    inverter: CdfInverter | HazardInverter = field(kw_only=True)
    smooth: Cases | None = None  # the closed CDF, if it has no atoms

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self.given.parameters

    @property
    def assumed(self) -> tuple[sp.Basic, ...]:
        return self.given.assumed

    @property
    def definition(self) -> tuple[str, sp.Expr]:
        return {"CDF": "CDF", "hazard": "Hazard"}.get(
            self.given.kind, "Survival"
        ), self.given.formula

    def sampler(self, values: Values) -> Sampler:
        sampler = super().sampler(values)
        sampler.typed_tail = partial(self._log_tail, values)
        return sampler

    def _log_tail(self, values: Values, x: float, upper: bool) -> float:
        """Beyond underflow, where the density shows no atom. NaN if the formula cancels there."""
        given, point = self.given, {name: float(value) for name, value in values.items()}
        if given.kind == "hazard":
            so_far = Inverter(replace(given, upper=sp.Rational(x))).single(point, self.tolerance)
            return -float(np.exp(so_far.log_mass)) if upper else so_far.log_mass
        tail = 1 - self.inverter.cdf if upper else self.inverter.cdf
        past = math.nextafter(x, math.inf)  # the CDF includes an atom at x
        return float(precise(sp.log(tail), {**point, given.variable: past}, strict=True).real)

    def law(self, values: Values) -> Law:
        """Conditions are found at a few points, so values that look wrong get the full check."""
        law = super().law(values)
        if values:
            points = Region.at(values)
            for block in blocks(points.size):
                part = points.subset(block)
                suspects = part.subset(~glance(self.given, part, self.given.kind, doubt=True))
                for point in suspects.points(_SUSPECTS_CHECKED, share=1):
                    self.trial(point)
        return law

    def trial(self, point: Point) -> Any:
        """The numeric law, or None if it falls short. Raises if the values give no distribution."""
        try:
            return self.inverter.law(point, self.tolerance)
        except Error as error:
            if error.cause in ("accuracy", "limit"):
                return None
            raise

    def follows_formula(self, closed: ClosedLaw) -> bool:
        return closed.follows(self._log_density, normalised=True)

    def _log_density(self, inputs: Inputs, above: Array) -> tuple[Array, Array]:
        if self.given.kind != "hazard":
            return bounded_log(self.inverter.density.formula, inputs)
        logs, error = bounded_log(self.given.formula, inputs)
        return logs + np.log(above), error

    def numeric(self, values: Values) -> Law:
        """From the closed density where that is all there is, since it serves arrays at once."""
        if self.fixed is None and self.smooth and np.all(self.smooth.holds(values)):
            with suppress(Error):
                law: Any = super().from_formula(values)
                if np.all(abs(law.log_mass) <= 10 * self.tolerance):
                    return law
        return super().numeric(values)

    def from_formula(self, values: Values) -> Law:
        with naming_broken(self.found, values):
            if not shape_of(values):
                return self.inverter.law({s: float(v) for s, v in values.items()}, self.tolerance)
            distinct, which = distinct_sets(values)
            points = [dict(zip(values, row, strict=True)) for row in distinct.tolist()]
            return Collection([self.inverter.law(point, self.tolerance) for point in points], which)
