"""A density in several variables, and the points at which claims about it are tested."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import bounded, evaluate
from derive.equality import Ranges, spread
from derive.numeric import bounded_log
from derive.region import Point, Region
from samplers.law import Array, Mask

Columns = dict[sp.Symbol, Any]  # an array or a number for each symbol; they broadcast

_NEAR_AN_END = np.array([1e-9, 1e-6, 1e-4, 1e-3, 0.007])
_SMALL = 1e-290


@dataclass(frozen=True)
class JointDensity:
    """`formula`, not yet normalised. The bounds in `ranges` use only earlier variables."""

    formula: sp.Expr
    ranges: Ranges
    assumed: tuple[sp.Basic, ...] = ()

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        symbols = sp.Tuple(self.formula, *self.ranges.values()).free_symbols
        return tuple(sorted(symbols - self.ranges.keys(), key=str))

    def ordinary_points(self, *conditions: sp.Basic) -> list[Point]:
        """A few values of the parameters that meet the assumptions and these conditions."""
        return Region.of(self.parameters, (*self.assumed, *conditions)).points(12, share=0.3)

    def at(self, fractions: Array, values: Mapping[sp.Symbol, Any]) -> Columns:
        """The values, and the points that lie these fractions along each variable's range."""
        known = dict(values)
        for (variable, ends), fraction in zip(self.ranges.items(), fractions, strict=True):
            lower, upper = (evaluate(end, known) for end in ends)
            known[variable] = spread(lower, upper, fraction)
        return known

    def grid(self) -> Array:
        """Fractions for `at`, one row a variable, that reach into every edge and corner."""
        middle = np.linspace(0.0213, 0.9771, 12 if len(self.ranges) > 2 else 64)
        axis = np.concatenate([_NEAR_AN_END, middle, 1 - _NEAR_AN_END[::-1]])
        return np.stack(np.meshgrid(*[axis] * len(self.ranges))).reshape(len(self.ranges), -1)

    def contains(self, known: Columns) -> Mask:
        inside: Any = True
        for variable, ends in self.ranges.items():
            lower, upper, x = (evaluate(part, known) for part in (*ends, variable))
            inside = inside & (lower <= x) & (x <= upper) & np.isfinite(x)
        return inside

    @np.errstate(all="ignore")
    def logarithm(self, known: Columns) -> Array:
        """Of the formula, in floats. NaN where it is negative, not real, or lost to rounding."""
        shape = np.broadcast_shapes(*map(np.shape, known.values()))
        value, error = (np.broadcast_to(part, shape) for part in bounded(self.formula, known))
        logs, is_sure = np.array(np.log(value)), (error < 1e-9 * value) & (value > _SMALL)
        if (odd := ~(is_sure | ((value == 0) & (error == 0)))).any():
            found, bound = bounded_log(self.formula, selected(known, odd))
            logs[odd] = np.where(bound <= 0.1 + 1e-3 * abs(found), found, np.nan)
        return logs


def selected(known: Mapping[sp.Symbol, Any], chosen: Mask) -> Columns:
    """The chosen places of each array. Single numbers stay as they are."""
    return {
        name: np.broadcast_to(value, chosen.shape)[chosen] if np.ndim(value) else value
        for name, value in known.items()
    }


def limits(ranges: Ranges) -> tuple[sp.Basic, ...]:
    """The ranges as conditions."""
    pairs = [
        pair
        for x, (lower, upper) in ranges.items()
        for pair in ((sp.Gt, x, lower), (sp.Lt, x, upper))
    ]
    return tuple(
        relation(x, end, evaluate=False) for relation, x, end in pairs if not end.is_infinite
    )


def needed(formulas: sp.Basic, ranges: Ranges) -> Ranges:
    """The ranges of the variables in the formulas, and of those that their bounds use."""
    names = formulas.free_symbols
    for x, ends in reversed(list(ranges.items())):
        if x in names:
            names |= sp.Tuple(*ends).free_symbols
    return {x: ends for x, ends in ranges.items() if x in names}


def is_nested(ranges: Ranges) -> bool:
    """Whether each variable's bounds use only those before it."""
    names = list(ranges)
    return not any(sp.Tuple(*ranges[x]).has(*names[place:]) for place, x in enumerate(names))


def described(known: Mapping[sp.Symbol, Any]) -> str:
    return ", ".join(f"{name} = {float(value):.12g}" for name, value in known.items())
