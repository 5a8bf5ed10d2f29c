"""How a derivation from a mass function turns values of its parameters into a sampler."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp

from derive.arithmetic.program import Program
from derive.density import Density, Values
from derive.discrete.sampler import MassSampler
from derive.discrete.summation import summed, whole_ends
from derive.errors import Error
from derive.numeric import log_density
from derive.recipe import DensityRecipe, FormulaRecipe
from derive.region import Point
from derive.values import distinct_sets, first_broken, shape_of
from samplers.collection import Collection
from samplers.integers import Ceiling
from samplers.law import Array, Law

_MOST_DISTINCT = 1000  # sets of values, where each needs a sum of its own


@dataclass(frozen=True)
class MassForms:
    """The quantile in u and v = 1 - u, as for a density, and the conditions for it."""

    u: sp.Symbol
    v: sp.Symbol
    quantile: Program
    conditions: tuple[sp.Basic, ...]


@dataclass(frozen=True)
class MassRecipe(FormulaRecipe):
    density: Density
    tolerance: float
    defaults: Point = field(default_factory=dict)  # for the parameters that normalising cancels
    smooth: DensityRecipe | None = None  # of the real number whose ceiling this is, if one is known
    pmf: sp.Expr | None = None  # normalised, with `smooth`
    fixed: Law | None = None  # the summed law, if there are no parameters
    outcomes: None = None

    @property
    def forms(self) -> MassForms | None:
        if not (self.smooth and (forms := self.smooth.forms)):
            return None
        least = self.smooth.density.lower + 1
        whole = sp.Max(sp.ceiling(forms.quantile.result, evaluate=False), least, evaluate=False)
        return MassForms(forms.u, forms.v, replace(forms.quantile, result=whole), forms.conditions)

    def sampler(self, values: Values) -> MassSampler:
        law = self.law(values)
        return MassSampler(law, tolerance=self.tolerance, variable=self.density.variable.name)

    def law(self, values: Values) -> Law:
        """The closed form where it holds. Otherwise the sum, which also says what is wrong."""
        values = self._filled(values)
        whole_ends(self.density, values)
        if self.smooth and not first_broken(self.smooth.found, values):
            with suppress(Error):
                log_mass = _LogMass(self.pmf, self.density.variable, values)
                return Ceiling(self.smooth.law(values), log_mass)
        return self.fixed or for_each(values, lambda one: summed(self.density, one, self.tolerance))


@dataclass(frozen=True)
class _LogMass:
    pmf: sp.Expr
    variable: sp.Symbol
    values: Values

    def __call__(self, k: Array) -> Array:
        return log_density(self.pmf, {**self.values, self.variable: k})


def for_each(values: Values, law: Callable[[Point], Law]) -> Law:
    """The law at each set of values, as one law of their broadcast shape."""
    if not shape_of(values):
        return law({name: float(value) for name, value in values.items()})
    distinct, which = distinct_sets(values)
    if not 0 < len(distinct) <= _MOST_DISTINCT:
        raise Error(
            "limit" if len(distinct) else "parameter",
            f"There are {len(distinct):,} different sets of values, and each needs a sum of its "
            f"own. Give from 1 to {_MOST_DISTINCT:,} at a time.",
        )
    laws = [law(dict(zip(values, row, strict=True))) for row in distinct.tolist()]
    return Collection(laws, which)
