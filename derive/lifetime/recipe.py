"""How a derivation from a CDF, a survival function or a hazard turns values into a sampler."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.program import Program
from derive.density import Values
from derive.errors import Error
from derive.lifetime.cdf import CdfInverter
from derive.lifetime.given import Given, glance
from derive.lifetime.hazard import HazardInverter
from derive.recipe import DensityRecipe
from derive.region import Point, Region
from derive.stable.forms import Forms
from derive.values import distinct_sets, first_broken, naming_broken, shape_of
from samplers.collection import Collection
from samplers.law import Law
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
    """`density` is that of the continuous part. If `smooth`, it is all there is under `found`."""

    given: Given = field(kw_only=True)
    inverter: CdfInverter | HazardInverter = field(kw_only=True)
    smooth: bool = False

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

    def law(self, values: Values) -> Law:
        """Conditions are found at a few points, so values that look wrong get the full check."""
        law, shape = super().law(values), shape_of(values)
        if values:
            columns = {name: np.broadcast_to(v, shape).ravel() for name, v in values.items()}
            points = Region(columns, math.prod(shape))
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

    def numeric(self, values: Values) -> Law:
        if self.fixed is not None:
            return self.fixed
        if self.smooth and not first_broken(self.found, values):
            with suppress(Error):
                law: Any = super().numeric(values)
                if np.all(abs(law.log_mass) <= 10 * self.tolerance):
                    return law
        with naming_broken(self.found, values):
            return self._from_given(values)

    def _from_given(self, values: Values) -> Any:
        if not shape_of(values):
            return self.inverter.law({name: float(v) for name, v in values.items()}, self.tolerance)
        distinct, which = distinct_sets(values)
        points = [dict(zip(values, row, strict=True)) for row in distinct.tolist()]
        return Collection([self.inverter.law(point, self.tolerance) for point in points], which)
