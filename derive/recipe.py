"""How a derivation from a density turns values of its parameters into a sampler."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.density import Density, Values
from derive.errors import Error
from derive.numeric.inversion import Inverter
from derive.numeric.logarithm import bounded_log
from derive.region import Point, Region
from derive.sampler import Sampler
from derive.stable.forms import Forms
from derive.stable.law import ClosedLaw
from derive.values import naming_broken, shape_of
from samplers.law import Law

_VERIFIED_VALUES = 8  # of an array, besides its extremes; each takes a quadrature


class FormulaRecipe:
    """What the recipes of a density and of a mass function share: their parameters."""

    density: Density
    defaults: Point

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self.density.parameters

    @property
    def optional(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.defaults)

    @property
    def assumed(self) -> tuple[sp.Basic, ...]:
        return self.density.assumed

    def _filled(self, values: Values) -> Values:
        return {**{name: np.array(value) for name, value in self.defaults.items()}, **values}


@dataclass(frozen=True)
class DensityRecipe(FormulaRecipe):
    density: Density
    tolerance: float
    forms: Forms | None = None
    normal: tuple[sp.Expr, sp.Expr] | None = None  # the mean and deviation, for Box-Muller
    defaults: Point = field(default_factory=dict)  # for the parameters that normalising cancels
    found: tuple[sp.Basic, ...] = ()  # the conditions that the derivation needed
    fixed: Law | None = None  # the numeric law, if there are no parameters

    def sampler(self, values: Values) -> Sampler:
        law, normal = self.law(values), None
        if self.normal:
            mean, deviation = (evaluate(part, self._filled(values)) for part in self.normal)
            normal = np.broadcast_to(mean, law.shape), np.broadcast_to(abs(deviation), law.shape)
        return Sampler(
            law,
            tolerance=self.tolerance,
            normal=normal,
            variable=self.density.variable.name,
            reference=partial(self.reference, values) if isinstance(law, ClosedLaw) else None,
        )

    def reference(self, values: Values) -> tuple[np.ndarray, Law]:
        """The flat places of a few of the sets of values, and their law by quadrature alone."""
        points = Region.at(values)
        chosen = points.landmarks(_VERIFIED_VALUES)
        return chosen, self.from_formula(
            points.subset(chosen).columns if shape_of(values) else values
        )

    def law(self, values: Values) -> Law:
        """The closed form where it holds and passes its audit, else numeric inversion."""
        if 0 in shape_of(values):
            raise Error("parameter", "An array of values is empty. Give at least one value.")
        if self.forms is not None:
            closed = ClosedLaw(
                self.forms, self._filled(values), self.tolerance, _Numeric(self, set(values))
            )
            if closed.holds.any() and closed.audit() and self.follows_formula(closed):
                closed.complete()
                return closed
        return self.numeric(values)

    def follows_formula(self, closed: ClosedLaw) -> bool:
        return closed.follows(lambda inputs, _: bounded_log(self.density.formula, inputs), False)

    def numeric(self, values: Values) -> Law:
        return self.from_formula(values) if self.fixed is None else self.fixed

    def from_formula(self, values: Values) -> Law:
        """The law of the formula as it was typed, with no help from the derivation."""
        missing = self.defaults.keys() - values.keys()
        inverter = Inverter(self._without(missing)) if missing else self._inverter
        with naming_broken(self.found, values):
            return inverter.law(values, self.tolerance)

    @cached_property
    def _inverter(self) -> Inverter:
        return Inverter(self.density)

    def _without(self, names: set[sp.Symbol]) -> Density:
        """The density less the constant factors that hold these names."""
        factors = sp.Mul.make_args(self.density.formula)
        dropped = sp.Mul(
            *(f for f in factors if f.has(*names) and not f.has(self.density.variable))
        )
        point = {name: self.defaults.get(name, 1.5) for name in dropped.free_symbols}
        sign = -1 if evaluate(dropped, point) < 0 else 1
        rest = (sign * self.density.formula / dropped).xreplace(
            {name: sp.Rational(self.defaults[name]) for name in names}
        )
        return replace(self.density, formula=rest, assumed=())


@dataclass(frozen=True)
class _Numeric:
    """The way from a closed law to the numeric one. Unlike a closure, it pickles."""

    recipe: DensityRecipe
    given: set[sp.Symbol]

    def __call__(self, values: Values) -> Law:
        return self.recipe.numeric({name: values[name] for name in self.given})
