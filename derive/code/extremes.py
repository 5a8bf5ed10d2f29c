"""How far each parameter can go, with the others at ordinary values, before the code fails.

A sampler checks every result and can turn to another method. Standalone code cannot, so it must
know its limits beforehand.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.deadline import TimeUp, deadline
from derive.density import Values

_DECADES = (1, 2, 3, 4.5, 6)
_HALVINGS = 5
_SECONDS = 1  # for one reference; a path is given up where the law itself is this slow


@dataclass(frozen=True)
class Path:
    """The values of one parameter from `start` towards `goal`, which may be infinite."""

    symbol: sp.Symbol
    start: float
    goal: float

    def at(self, decades: float) -> float:
        if math.isinf(self.goal):
            return float(f"{self.start * 10**decades:.2g}")
        return self.goal + float(f"{(self.start - self.goal) / 10**decades:.2g}")

    def short_of(self, value: float) -> sp.Basic:
        relation = sp.Le if self.goal > self.start else sp.Ge
        return relation(self.symbol, sp.Float(value))


def extremes(
    error_at: Callable[[Values], float],
    ordinary: Values,
    free: Sequence[sp.Symbol],
    conditions: Sequence[sp.Basic],
    tolerance: float,
) -> tuple[float, list[sp.Basic]]:
    """The worst error short of outright failure, and the limits that keep short of it."""
    errors, limits = [0.0], []

    def moved(symbol: sp.Symbol, value: float) -> Values:
        return {**ordinary, symbol: np.asarray(value)}

    def allowed(symbol: sp.Symbol, value: float) -> bool:
        return bool(evaluate(sp.And(*conditions), moved(symbol, value)))

    def fails(path: Path, decades: float) -> bool:
        value = path.at(decades)
        if not allowed(path.symbol, value):
            return False
        with deadline(_SECONDS):
            error = error_at(moved(path.symbol, value))
        if error <= math.sqrt(tolerance):
            errors.append(error)
        return error > math.sqrt(tolerance)

    def limit_of(path: Path) -> sp.Basic | None:
        rungs = zip((0, *_DECADES), _DECADES, strict=False)
        if not (found := next((rung for rung in rungs if fails(path, rung[1])), None)):
            return None
        good, bad = found
        with suppress(TimeUp):
            for _ in range(_HALVINGS):
                middle = (good + bad) / 2
                good, bad = (good, middle) if fails(path, middle) else (middle, bad)
        limit = path.short_of(path.at(good))
        if math.isfinite(path.goal) and allowed(path.symbol, 2 * path.goal - path.at(good)):
            limit |= (sp.Ge if path.goal > path.start else sp.Le)(path.symbol, sp.S(path.goal))
        return limit

    for path in _paths(ordinary, free, conditions):
        with suppress(TimeUp):
            limits.append(limit_of(path))
    return max(errors), [limit for limit in limits if limit is not None]


def _paths(
    ordinary: Values, free: Sequence[sp.Symbol], conditions: Sequence[sp.Basic]
) -> Iterator[Path]:
    for symbol in free:
        value = float(ordinary[symbol])
        for start in (value, -value):
            yield Path(symbol, start, math.copysign(math.inf, start))
            yield Path(symbol, start, 0.0)
        for condition in conditions:
            if condition.is_Relational and condition.lhs == symbol and condition.rhs.is_number:
                yield from [Path(symbol, value, float(condition.rhs))] * (condition.rhs != 0)
