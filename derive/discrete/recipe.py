"""How a derivation from a mass function turns values of its parameters into a sampler."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.arithmetic.program import Program
from derive.density import Density, Values
from derive.discrete.audit import follows_formula
from derive.discrete.sampler import MassSampler
from derive.discrete.summation import summed, whole_ends
from derive.errors import Error
from derive.numeric import log_density
from derive.recipe import DensityRecipe, FormulaRecipe
from derive.region import Point
from derive.values import distinct_sets, shape_of
from samplers.collection import Collection, Either
from samplers.integers import Ceiling
from samplers.law import Array, Law, Mask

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
        if self.smooth is None:
            return self._summed(values)
        holds = np.broadcast_to(evaluate(sp.And(*self.smooth.found), values), shape_of(values))
        if not holds.any():
            return self._summed(values)
        k, at = self.density.variable, _only(values, holds)
        try:
            closed = Ceiling(self.smooth.law(at), _LogMass(self.pmf, k, at))
            holds = holds & follows_formula(closed, self.pmf, k, at, self.tolerance)
        except Error:  # between the integers it need not be a density
            return self._summed(values)
        if not holds.any():
            return self._summed(values)
        return closed if holds.all() else Either(holds, closed, self._summed(_only(values, ~holds)))

    def _summed(self, values: Values) -> Law:
        return self.fixed or for_each(values, lambda one: summed(self.density, one, self.tolerance))


@dataclass(frozen=True)
class _LogMass:
    pmf: sp.Expr
    variable: sp.Symbol
    values: Values

    def __call__(self, k: Array) -> Array:
        return log_density(self.pmf, {**self.values, self.variable: k})


def _only(values: Values, chosen: Mask) -> Values:
    """The values, with the first chosen set in the place of each that is not chosen."""
    if chosen.all():
        return values
    arrays = {name: np.broadcast_to(value, chosen.shape) for name, value in values.items()}
    return {name: np.where(chosen, a, a.flat[np.argmax(chosen)]) for name, a in arrays.items()}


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
