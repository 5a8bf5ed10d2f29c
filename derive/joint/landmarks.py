"""Coordinates that follow a formula's edges, kinks, poles and ridges, so that it is smooth in them.

The landmarks of the last variable are the zeros of certain parts of the formula. Where two of them
meet, or one turns back, the variable before it has a landmark, as in a cylindrical decomposition.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.joint.density import Columns, JointDensity
from derive.numeric.breaks import TRIGONOMETRIC, Crowded, break_points
from derive.numeric.evaluator import Evaluator, Structure
from derive.region import Point
from samplers.law import Array

_MAX_DEGREE = 6
_MAX_OPERATIONS = 60  # in a part whose zeros are sought
_MAX_LANDMARKS = {2: 22, 3: 6}  # on one axis, by the number of variables
_MAX_MEETING = 12  # polynomials whose crossings are worked out
_SCATTERED = 4096

Polynomial = tuple[sp.Expr, ...]  # its coefficients, highest first


@dataclass(frozen=True)
class _Axis:
    """The stretch between two landmarks is two arms, one measured from each."""

    variable: sp.Symbol
    ends: tuple[sp.Expr, sp.Expr]
    polynomials: Sequence[Polynomial]
    fixed: Sequence[float]
    kept: Any = ...  # which of the sorted landmarks ever differ from the one before

    def landmarks(self, known: Columns) -> Array:
        """The bounds and all between them, in order along a new first axis."""
        lower, upper = (evaluate(end, known) for end in self.ends)
        roots = [r for p in self.polynomials for r in _roots([evaluate(c, known) for c in p])]
        inner = [np.where(np.isfinite(root), root, 0) for root in roots]
        marks = np.array(np.broadcast_arrays(lower, *inner, *self.fixed, upper))
        return np.sort(np.fmin(np.fmax(marks, lower), np.fmax(upper, lower)), axis=0)[self.kept]

    def place(self, known: Columns, arm: Any, position: Array) -> tuple[Array, Array]:
        """The variable and its slope. The sine squared makes a root at either end smooth."""
        marks, odd = self.landmarks(known), arm % 2
        near, far = (_pick(marks, arm // 2 + end) for end in (odd, 1 - odd))
        share, way = np.sin(np.pi / 4 * position) ** 2, 1 - 2 * odd
        cases: Any = [np.isinf(near), np.isinf(far), True]
        starts = far - way * (1 - share) / share, near + way * share / (1 - share)
        x = np.select(cases, [*starts, near + (far - near) * share])
        stretch = np.select(cases, [share**-2, (1 - share) ** -2, abs(far - near)])
        stretch = np.where((x == near) | (x == far), 0, stretch)  # rounded onto a landmark
        return x, stretch * np.pi / 4 * abs(np.sin(np.pi / 2 * position))


class _Features(NamedTuple):
    """The parts of a formula whose zeros are the landmarks of one variable."""

    peaks: list[Polynomial]
    edges: list[Polynomial]  # if one is left out, the error shows it
    others: list[sp.Expr]  # that are no polynomials


class Chart:
    """The map from positions on arms to points of the support, at one set of values."""

    @np.errstate(all="ignore")
    def __init__(self, density: JointDensity, point: Point) -> None:
        self.point = point
        self.axes: list[_Axis] = []
        self.is_crowded = False  # some peaks have no landmark
        found = _decomposition(density.formula, tuple(density.ranges.items()))
        for (x, ends), features in zip(density.ranges.items(), found, strict=True):
            self.axes.append(self._axis(x, ends, features, _MAX_LANDMARKS[len(found)]))

    def _axis(
        self, x: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], features: _Features, limit: int
    ) -> _Axis:
        known, polynomials = self.scattered(), [*features.peaks, *features.edges[:limit]]
        lower, upper = (
            np.nan_to_num(evaluate(end, known), posinf=np.inf, neginf=-np.inf) for end in ends
        )
        alone = [part for part in features.others if part.free_symbols <= {x, *self.point}]
        fixed = _break_points(alone, x, self.point, np.min(lower), np.max(upper))[: limit // 2 + 2]
        if np.isinf([np.min(lower), np.max(upper)]).any() and not (self.axes and polynomials):
            fixed.append(0.0)
        while True:
            marks = _Axis(x, ends, polynomials, fixed).landmarks(known)
            marks = marks.reshape(len(marks), -1)
            gaps = np.diff(marks, axis=0) > 1e-14 * np.fmin(abs(marks[1:]), abs(marks[:-1]))
            inner = 1 + np.flatnonzero(gaps.any(axis=1))[:-1]
            if len(inner) <= limit or len(polynomials) <= min(len(features.peaks), limit // 2):
                self.is_crowded |= len(polynomials) < len(features.peaks)
                return _Axis(x, ends, polynomials, fixed, np.array([0, *inner, len(marks) - 1]))
            polynomials = polynomials[:-1]

    @property
    def arms(self) -> list[int]:
        return [2 * len(axis.kept) - 2 for axis in self.axes]

    def place(self, arms: Any, positions: Any) -> tuple[Columns, Array]:
        """The values with the variables, and the logarithm of the Jacobian."""
        known: Columns = dict(self.point)
        log_slope: Any = 0.0
        for axis, arm, position in zip(self.axes, arms, positions, strict=True):
            known[axis.variable], slope = axis.place(known, arm, position)
            log_slope = log_slope + np.log(slope)
        return known, log_slope

    def scattered(self) -> Columns:
        """Points in every cell, some very near its walls."""
        rng = np.random.default_rng(0)
        arms = [rng.integers(count, size=_SCATTERED) for count in self.arms]
        depths = rng.uniform(0.01, 1, (len(arms), _SCATTERED))
        return self.place(arms, depths ** rng.choice([1, 2], depths.shape))[0]


def _pick(marks: Array, index: Any) -> Array:
    return (
        marks[(index, *np.indices(marks.shape[1:], sparse=True))]
        if np.ndim(index)
        else marks[index]
    )


def _roots(coefficients: list[Any]) -> list[Array]:
    """Their real parts, which move continuously even where two roots meet and vanish."""
    lead, *rest = np.broadcast_arrays(*coefficients)
    monic = [coefficient / lead for coefficient in rest]
    if len(monic) == 1:
        return [-monic[0]]
    if len(monic) == 2:
        middle, gap = -monic[0] / 2, monic[0] ** 2 / 4 - monic[1]
        outer = middle + np.copysign(np.sqrt(np.maximum(gap, 0)), middle)
        return [outer, np.where(gap > 0, monic[1] / outer, middle)]
    companion = np.zeros((*lead.shape, len(monic), len(monic))) + np.eye(len(monic), k=-1)
    companion[..., 0, :] = -np.nan_to_num(np.stack(monic, axis=-1), posinf=0, neginf=0)
    return list(np.moveaxis(np.linalg.eigvals(companion).real, -1, 0))


def _break_points(
    parts: list[sp.Expr], x: sp.Symbol, point: Point, lower: float, upper: float
) -> list[float]:
    found: set[float] = set()
    for part in parts:
        with suppress(Crowded):
            evaluator = Evaluator(Structure(x), point)
            found.update(
                map(float, break_points(evaluator, sp.Abs(part, evaluate=False), lower, upper))
            )
    return sorted(found, key=abs)


@lru_cache(maxsize=16)
def _decomposition(
    formula: sp.Expr, ranges: tuple[tuple[sp.Symbol, tuple[sp.Expr, sp.Expr]], ...]
) -> list[_Features]:
    edges = _distinct(_edges(formula))
    exponents = _distinct(f.exp for f in sp.preorder_traversal(formula) if isinstance(f, sp.exp))
    found = []
    for x, ends in reversed(ranges):
        ridges = [_ridges(exponent, x) for exponent in exponents]
        parts = [[part for own, _ in ridges for part in own], [e for e in edges if e.has(x)]]
        parts = [
            _distinct(inner for part in kind for inner in _unwrapped(part, x)) for kind in parts
        ]
        forms = {part: _polynomial(part, x) for part in (*parts[0], *parts[1])}
        peaks, kinks = (_distinct(filter(None, map(forms.get, kind))) for kind in parts)
        found.append(_Features(peaks, kinks, [part for part in forms if not forms[part]]))
        if x != ranges[0][0]:
            walls = [(sp.S.One, -end) for end in ends if not end.is_infinite]
            edges = [edge for edge in edges if not edge.has(x)]
            edges += [edge for end in ends for edge in _edges(end)]
            edges = _distinct([*edges, *_meetings([*walls, *kinks, *peaks][:_MAX_MEETING])])
            exponents = _distinct(left for _, left in ridges)
    return found[::-1]


def _ridges(exponent: sp.Expr, x: sp.Symbol) -> tuple[list[sp.Expr], sp.Expr]:
    """Parts that are zero where the exponent may peak along x, and what is left of it there."""
    match _polynomial(exponent, x):
        case (a, b, c):
            return [2 * a * x + b], c - b**2 / (4 * a)
    parts = [power.base for power in sp.ordered(exponent.atoms(sp.Pow)) if power.base.has(x)]
    parts += [exponent] * (not exponent.is_polynomial(x))
    return parts, exponent.as_independent(x, as_Add=True)[0]


def _distinct(parts: Any) -> list[Any]:
    return list(dict.fromkeys(parts))


def _edges(formula: sp.Expr) -> Iterator[sp.Expr]:
    """The parts at whose zeros the formula is not smooth, or may have a sharp peak."""
    for node in sp.preorder_traversal(formula):
        if node.is_Relational:
            yield node.lhs - node.rhs
        elif isinstance(node, sp.Min | sp.Max):
            yield from (first - second for first, second in combinations(node.args, 2))
        elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside | sp.log):
            yield node.args[0]
        elif isinstance(node, sp.floor | sp.ceiling | sp.frac):
            yield from (node.args[0] - step for step in sorted(range(-10, 11), key=abs))
        elif isinstance(node, TRIGONOMETRIC):
            yield sp.sin(2 * node.args[0])
        elif node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            yield node.base


def _polynomial(part: sp.Expr, x: sp.Symbol) -> Polynomial | None:
    if not part.has(x) or not part.is_polynomial(x) or sp.count_ops(part) > _MAX_OPERATIONS:
        return None
    if any(power.exp.is_Integer and power.exp > _MAX_DEGREE for power in part.atoms(sp.Pow)):
        return None
    found = tuple(sp.Poly(part, x).all_coeffs())
    return found if 1 < len(found) <= _MAX_DEGREE + 1 else None


def _unwrapped(part: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Simpler parts that have the zeros of this one, and perhaps more."""
    rest, own = part.as_independent(x, as_Add=True)
    scale, core = own.as_independent(x, as_Add=False)
    level, inner = -rest / scale, None
    if core.is_Mul and rest == 0:
        inner = list(core.args)
    elif core.is_Pow and not core.exp.has(x):
        inner = [
            core.base - sign * level ** (1 / core.exp)
            for sign in (1, -1)[: 1 + bool(core.exp.is_even)]
        ]
        inner = [core.base] if rest == 0 else None if core.exp == 2 else inner
    elif isinstance(core, sp.Abs):
        inner = [core.args[0] - level, core.args[0] + level]
    elif isinstance(core, sp.exp | sp.log):
        inner = [core.args[0] - core.inverse()(level)]
    elif core.is_rational_function(x) and not core.is_polynomial(x):
        inner = [sp.numer(sp.together(part))]
    if inner is None:
        yield part
    for simpler in inner or ():
        if simpler.has(x) and not simpler.has(sp.I, sp.zoo, sp.nan):
            yield from _unwrapped(simpler, x)


def _meetings(polynomials: list[Polynomial]) -> Iterator[sp.Expr]:
    """Parts that are zero where roots meet or run off to infinity."""
    for polynomial in polynomials:
        yield from (edge for coefficient in polynomial for edge in _edges(coefficient))
        yield polynomial[0]
        if len(polynomial) == 3:
            yield polynomial[1] ** 2 - 4 * polynomial[0] * polynomial[2]
    for pair in combinations(polynomials, 2):
        low, high = sorted(pair, key=len)
        if len(low) == 2:
            yield sp.Add(*(c * (-low[1] / low[0]) ** n for n, c in enumerate(high[::-1])))
        elif len(high) == 3:
            (a, b, c), (d, e, f) = low, high
            yield (a * f - c * d) ** 2 - (a * e - b * d) * (b * f - c * e)
