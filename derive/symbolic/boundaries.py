"""Values at which a condition just fails or a formula divides by zero, and what happens there."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import Floats, evaluate
from derive.density import Density
from derive.equality import spread
from derive.region import Region
from derive.symbolic.kernels import coefficients
from samplers.law import Mask

_LEVELS = np.array([[0.03], [0.3], [0.72], [0.97]])
_SLACK = 1e-6  # the formulas are tested as printed, so they may lose many digits

Boundary = tuple[sp.Symbol, sp.Expr]  # a parameter, and its value there


def boundaries(gaps: Iterable[sp.Expr], names: Iterable[sp.Symbol]) -> list[Boundary]:
    """The zeros of these constants, wherever one can be solved for a parameter."""
    known = set(names)
    found: dict[sp.Expr, Boundary] = {}
    for gap in gaps:
        if gap.free_symbols and gap.free_symbols <= known:
            for name, value in _zeros(gap):
                if value - name not in found:
                    found.setdefault(name - value, (name, value))
    return list(found.values())


def divisors(formula: sp.Basic) -> list[sp.Expr]:
    return sorted({p.base for p in formula.atoms(sp.Pow) if p.exp.is_negative}, key=str)


def _zeros(gap: sp.Expr) -> Iterator[Boundary]:
    factored = sp.factor(gap) if gap.is_rational_function() else gap
    for factor in sp.Mul.make_args(factored):
        base = factor.as_base_exp()[0]
        names = sorted(base.free_symbols, key=str, reverse=True)
        lines = {name: line for name in names if (line := coefficients(base, name, 1))}
        if lines:
            name = min(lines, key=lambda name: not lines[name][0].is_number)
            yield name, -lines[name][1] / lines[name][0]
            continue
        for name in names:  # as in log(a/b) and exp(a) - 1
            tried = [sp.S.Zero, sp.S.One, sp.S.NegativeOne, *(s for s in names if s != name)]
            yield from ((name, value) for value in tried if base.xreplace({name: value}) == 0)


@np.errstate(all="ignore")
def carry_on(formulas: sp.Tuple, u: sp.Symbol, density: Density, points: Region) -> Mask:
    """At which points the mass, the CDF and the quantile, if there is one, make sense together."""
    mass, cdf, *quantile = formulas
    lower, upper = points.values(density.lower), points.values(density.upper)

    def below(x: Any) -> Any:
        value = evaluate(cdf, {**points.columns, density.variable: x})
        return np.where(x < lower, 0, np.where(x > upper, 1, value))

    if quantile:
        x = evaluate(quantile[0], {**points.columns, u: _LEVELS}) + np.zeros(points.size)
        step = _SLACK * (abs(x) + abs(x[-1] - x[0]))
        fits = (below(x - step) <= _LEVELS + _SLACK) & (below(x + step) >= _LEVELS - _SLACK)
    else:
        x = spread(lower, upper, _LEVELS)
        fits = np.diff(below(x), axis=0, prepend=0, append=1) >= -_SLACK
    defined = ~np.isnan(evaluate(density.formula, {**points.columns, density.variable: x}))
    total = points.values(mass)
    return (lower < upper) & (total > 0) & (total < np.inf) & fits.all(0) & np.all(defined, 0)


def divide_by_zero(formulas: sp.Tuple, u: sp.Symbol, density: Density, points: Region) -> bool:
    """Whether they do at the first point. Floats may go on from there, but SymPy cannot."""
    point = points.point()
    lower, upper = (evaluate(end, point) for end in (density.lower, density.upper))
    inputs = {**point, u: 0.37, density.variable: spread(lower, upper, 0.37)}
    try:
        with np.errstate(all="ignore", divide="raise"):
            Floats({name: np.float64(value) for name, value in inputs.items()})(formulas)
    except FloatingPointError:
        return True
    return False
