"""A formula in the order in which it is computed."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Program:
    """Named intermediate values, then the result. Later lines use the names of earlier ones.

    The grouping carries the accuracy, so lines must not be merged or simplified. A line may be
    NaN or infinite wherever the `Piecewise` that uses it takes another branch.
    """

    lines: tuple[tuple[sp.Symbol, sp.Expr], ...]
    result: sp.Expr

    @property
    def inputs(self) -> set[sp.Symbol]:
        used = sp.Tuple(self.result, *(value for _, value in self.lines)).free_symbols
        return used - {name for name, _ in self.lines}

    def has(self, *functions: type) -> bool:
        return sp.Tuple(self.result, *(value for _, value in self.lines)).has(*functions)
