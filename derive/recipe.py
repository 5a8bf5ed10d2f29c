"""How a derivation from a density turns values of its parameters into a sampler."""

from dataclasses import dataclass

import sympy as sp

from derive.density import Density, Values
from derive.numeric import numeric_law
from derive.sampler import Sampler
from samplers.law import Law


@dataclass(frozen=True)
class DensityRecipe:
    density: Density
    tolerance: float
    forms: None = None
    normal: tuple[sp.Expr, sp.Expr] | None = None  # the mean and deviation, for Box-Muller
    optional: tuple[sp.Symbol, ...] = ()

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self.density.parameters

    @property
    def assumed(self) -> tuple[sp.Basic, ...]:
        return self.density.assumed

    def law(self, values: Values) -> Law:
        return numeric_law(self.density, values, self.tolerance)

    def sampler(self, values: Values) -> Sampler:
        return Sampler(self.law(values), tolerance=self.tolerance)
