"""A density as it was understood: the formula, its variable, its support and its conditions."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from samplers.law import Array

# A float64 array for each parameter: 0-d for one value, and all of them broadcast together.
Values = Mapping[sp.Symbol, Array]


@dataclass(frozen=True)
class Density:
    """`formula` on (lower, upper), not yet normalised. Every symbol is a `notation.symbol`."""

    formula: sp.Expr
    variable: sp.Symbol
    lower: sp.Expr
    upper: sp.Expr
    assumed: tuple[sp.Basic, ...] = ()

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        symbols = sp.Tuple(self.formula, self.lower, self.upper).free_symbols
        return tuple(sorted(symbols - {self.variable}, key=str))
