"""From a density and values of its parameters to a checked law, or to the reason why not."""

from collections.abc import Collection, Mapping
from itertools import filterfalse
from typing import Any

import numpy as np
import sympy as sp

from derive.density import Density, Values
from derive.numeric.arrays import ArrayLaw
from derive.numeric.evaluator import Evaluator
from derive.numeric.law import NumericLaw
from derive.numeric.problem import Problem
from derive.numeric.refusals import checked_ends, checked_factor, solved
from derive.numeric.structure import Structure


def numeric_law(density: Density, values: Values, tolerance: float) -> Any:
    """The density's `Law` at these values. Keep an `Inverter` to ask for several."""
    return Inverter(density).law(values, tolerance)


class Inverter:
    """A density, with what has been learnt about its formula that holds for all values.

    Its laws also have `log_mass`, the logarithm of the formula's integral. A parameter that
    occurs only in a constant factor may be left without a value; that factor then counts as 1.
    """

    def __init__(self, density: Density) -> None:
        self.density = density
        self.structure = Structure(density.variable)
        self.kernel = sp.Mul(*filter(self.structure.varies, sp.Mul.make_args(density.formula)))

    def law(self, values: Values, tolerance: float) -> Any:
        """A `NumericLaw`, or for arrays of values a `Law` of their broadcast shape."""
        if any(map(np.ndim, values.values())):
            return ArrayLaw(self, values, tolerance)
        return self.single({name: float(value) for name, value in values.items()}, tolerance)

    def single(self, values: Mapping[sp.Symbol, float], tolerance: float) -> NumericLaw:
        evaluator = Evaluator(self.structure, values)
        with np.errstate(all="ignore"):
            lower, upper = checked_ends(self.density, values)
            sign, log_factor = checked_factor(self.factors(values), evaluator)
            kernel = self.kernel if sign > 0 else -self.kernel
            return solved(Problem(evaluator, kernel, log_factor, lower, upper), tolerance)

    def factors(self, given: Collection[sp.Symbol]) -> list[sp.Expr]:
        """The constant factors of the formula that have a value."""
        constants = filterfalse(self.structure.varies, sp.Mul.make_args(self.density.formula))
        return [factor for factor in constants if factor.free_symbols <= set(given)]
