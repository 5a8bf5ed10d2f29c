"""From a density and values of its parameters to a checked law, or to the reason why not."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from derive.density import Density, Values
from derive.numeric.evaluator import Evaluator, Structure
from derive.numeric.law import NumericLaw
from derive.numeric.problem import Problem
from derive.numeric.refusals import checked_ends, checked_factor, solved
from samplers.collection import Collection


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
        self._structure = Structure(density.variable)
        factors = sp.Mul.make_args(density.formula)
        self._kernel = sp.Mul(*filter(self._structure.varies, factors))
        self._constants = [factor for factor in factors if not self._structure.varies(factor)]

    def law(self, values: Values, tolerance: float) -> Any:
        """A `NumericLaw`, or for arrays of values a `Law` of their broadcast shape."""
        shape = np.broadcast_shapes(*map(np.shape, values.values()))
        single = partial(self._single, tolerance=tolerance)
        if not shape:
            return single({name: float(value) for name, value in values.items()})
        columns = np.stack([np.broadcast_to(v, shape).ravel() for v in values.values()], axis=1)
        distinct, which = np.unique(columns, axis=0, return_inverse=True)
        laws = [single(dict(zip(values, map(float, row), strict=True))) for row in distinct]
        return Collection(laws, which.reshape(shape))

    def _single(self, values: Mapping[sp.Symbol, float], tolerance: float) -> NumericLaw:
        evaluator = Evaluator(self._structure, values)
        given = [factor for factor in self._constants if factor.free_symbols <= values.keys()]
        with np.errstate(all="ignore"):
            lower, upper = checked_ends(self.density, values)
            sign, log_factor = checked_factor(given, evaluator)
            kernel = self._kernel if sign > 0 else -self._kernel
            return solved(Problem(evaluator, kernel, log_factor, lower, upper), tolerance)
