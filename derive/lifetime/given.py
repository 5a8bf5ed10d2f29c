"""The function that defines a distribution, as it was understood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.density import Density
from derive.equality import spread
from derive.region import Region
from derive.symbolic.tidy import outline, size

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


@np.errstate(all="ignore")
def plausible(given: Density, region: Region, kind: Kind) -> Region:
    """Ordinary points of the region at which the formula looks like one of its kind, by a glance."""
    if not given.parameters:
        return region
    few = region.subset(slice(int(0.6 * region.size) + 1))
    lower, upper = few.values(given.lower), few.values(given.upper)
    x = spread(lower, upper, _FRACTIONS[:, None])
    y = np.broadcast_to(evaluate(given.formula, {**few.columns, given.variable: x}), x.shape)
    looks = (lower < upper) & ~np.isnan(y[4:-4]).any(0)
    if kind == "hazard":
        # The integral beyond x must shrink towards the lower end, and must not towards the upper.
        first, last = (y * abs(x - np.where(np.isinf(end), 0, end)) for end in (lower, upper))
        looks &= ~(y < 0).any(0) & ~(first[0] > 0.5 * first[1])
        looks &= ~(last[-1] < 0.3 * last[-2] + 1e-300)
    else:
        cdf = as_cdf(y, kind)
        looks &= ~(np.diff(cdf, axis=0, prepend=0, append=1) < -_ROUNDING).any(0)
        for end, (near, nearer) in ((lower, cdf[1::-1]), (upper, 1 - cdf[-2:])):
            looks &= ~(np.isinf(end) & (nearer > 0.9 * near + _ROUNDING))
    return few.subset(looks)
