"""The function that defines a distribution, as it was understood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy as sp

from derive.arithmetic.floats import bounded, evaluate
from derive.density import Density
from derive.equality import spread
from derive.region import Region
from derive.symbolic.tidy import outline, size
from samplers.law import Array, Mask

Kind = Literal["CDF", "survival function", "hazard"]

_FRACTIONS = np.concatenate([[1e-12, 1e-6], np.linspace(0.03, 0.97, 24), [1 - 1e-6, 1 - 1e-12]])
_ROUNDING = 1e-9
_MAX_FACTORED_SIZE = 150


@dataclass(frozen=True)
class Given(Density):
    """`formula` is not a density but a function of this `kind`."""

    kind: Kind = "CDF"
    from_zero: bool = False  # no lower end was stated, and 0 was taken


def as_cdf(formula: sp.Expr, kind: Kind) -> sp.Expr:
    return formula if kind == "CDF" else 1 - formula


def factored(slope: sp.Expr) -> sp.Expr:
    """The terms of a derivative share factors, and cancel in a tail unless those are taken out."""
    if isinstance(slope, sp.Piecewise):
        return sp.Piecewise(*((factored(v), holds) for v, holds in slope.args), evaluate=False)
    skeleton, parts = outline(slope)
    factor = sp.factor if size(skeleton) < _MAX_FACTORED_SIZE else sp.factor_terms
    return factor(skeleton).xreplace(parts)


def plausible(given: Density, region: Region, kind: Kind) -> Region:
    """Ordinary points of the region that pass a glance."""
    if not given.parameters:
        return region
    few = region.subset(slice(int(0.6 * region.size) + 1))
    few = few.subset(glance(given, few, kind, doubt=False))
    used = _rows_used(given, few)
    return few.subset(used == used.max(initial=0))


def _rows_used(given: Density, points: Region) -> Array:
    """How many rows of the formula's cases apply somewhere. All do if their bounds are in order."""
    used, inputs = np.zeros(points.size), {**points.columns, given.variable: _grid(given, points)}
    for cases in given.formula.atoms(sp.Piecewise):
        waiting = np.ones(inputs[given.variable].shape, bool)
        for value, condition in cases.args:
            taken = waiting & evaluate(condition, inputs)
            used, waiting = used + (taken.any(0) & (value != 0)), waiting & ~taken
    return used


def _grid(given: Density, points: Region) -> Array:
    return spread(points.values(given.lower), points.values(given.upper), _FRACTIONS[:, None])


@np.errstate(all="ignore")
def glance(given: Density, points: Region, kind: Kind, doubt: bool) -> Mask:
    """At which points the formula looks like one of its kind, on a coarse grid.

    `doubt` is the answer where floats give it no value.
    """
    lower, upper = points.values(given.lower), points.values(given.upper)
    x = _grid(given, points)
    y, error, _ = np.broadcast_arrays(
        *bounded(given.formula, {**points.columns, given.variable: x}), x
    )
    looks = (lower < upper) & (doubt | ~np.isnan(y[4:-4]).any(0))
    if kind == "hazard":
        y = np.where(error < abs(y) / 8 + 1e-300, y, np.nan)
        # The integral beyond x must shrink towards the lower end, and must not towards the upper.
        first, last = (y * abs(x - np.where(np.isinf(end), 0, end)) for end in (lower, upper))
        looks &= ~(y < 0).any(0) & ~(first[0] > 0.5 * first[1])
        looks &= ~(last[-1] < 0.3 * last[-2] + 1e-300)
    else:
        cdf = as_cdf(y, kind)
        looks &= ~(np.diff(cdf, axis=0, prepend=0, append=1) < -_ROUNDING).any(0)
        for end, (near, nearer) in ((lower, cdf[1::-1]), (upper, 1 - cdf[-2:])):
            looks &= ~(np.isinf(end) & (nearer > 0.9 * near + _ROUNDING))
    return looks
