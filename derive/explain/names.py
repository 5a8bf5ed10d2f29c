"""Letters for what a derivation introduces, chosen so that none clashes with the user's."""

from collections.abc import Iterable
from itertools import chain, count

import sympy as sp

from derive.notation import inverse_of, symbol
from derive.steps import Words


class Names:
    def __init__(self, variable: sp.Symbol, parameters: Iterable[sp.Symbol]) -> None:
        self._taken = {variable.name, *(parameter.name for parameter in parameters)}
        self.x = variable
        self.u, self.v = self.symbol("u", "p", "y"), self.symbol("v", "q")
        self.t, self.s = self.symbol("t", "z", "w"), self.symbol("s", "y", "w", "tau")
        self.f, self.g = sp.Function(self._free("f", "p")), sp.Function(self._free("g", "h", "q"))
        self.F = sp.Function(self._free("F", "G"))
        self.Q = inverse_of(self.F.__name__)
        self.X = self.symbol(variable.name.capitalize(), "X", "Y")
        self.U, self.M = self.symbol("U", "V", "xi"), self.symbol("M", "C", "A")

    def symbol(self, *wanted: str) -> sp.Symbol:
        return symbol(self._free(*wanted))

    def _free(self, *wanted: str) -> str:
        numbered = (f"{wanted[0]}_{n}" for n in count(1))
        name = next(name for name in chain(wanted, numbered) if name not in self._taken)
        self._taken.add(name)
        return name


def equation(left: sp.Expr, right: sp.Expr) -> sp.Basic:
    return sp.Eq(left, right, evaluate=False)


def between(lower: sp.Expr, name: sp.Expr, upper: sp.Expr) -> sp.Basic:
    sides = sp.Lt(lower, name, evaluate=False), sp.Lt(name, upper, evaluate=False)
    return sp.And(*sides, evaluate=False)


def listed(parts: Iterable[str | sp.Basic]) -> Words:
    """a, b and c."""
    *first, last = parts
    commas = [piece for part in first for piece in (part, ", ")][:-1]
    return Words(*commas, " and " if first else "", last)


def paired(conditions: Iterable[sp.Basic]) -> list[sp.Basic]:
    """With the bounds on one name together, so that they print as -1 < g < 1."""
    groups: dict[sp.Basic, list[sp.Basic]] = {}
    for condition in conditions:
        is_bound = condition.is_Relational and condition.rel_op[0] in "<>"
        groups.setdefault(condition.lhs if is_bound else condition, []).append(condition)
    return [sp.And(*group) for group in groups.values()]
