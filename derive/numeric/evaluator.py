"""A formula in one variable, evaluated at a distance from an exact anchor."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from derive.arithmetic.functions import Function
from derive.arithmetic.precise import precise
from derive.numeric.walk import STEPPED, TRIGONOMETRIC, ScaledWalk, applied, from_precise
from samplers import scaled
from samplers.law import Array
from samplers.scaled import EPSILON, UNKNOWN, ZERO, Scaled
from samplers.tabulated import ranks

ANCHOR_DIGITS = 200
WIDE = 16  # terms or pieces, from which on it pays to skip those that do not count
_SURE_DIGITS = 10**31  # an anchor and its residue are right to one part in this
_SINE_AND_COSINE = dict(
    zip(TRIGONOMETRIC, [(1, 0), (0, 1), (1, -1), (-1, 1), (0, -1), (-1, 0)], strict=True)
)
_UNFELT = 80  # bits below the largest term


class Structure:
    """What is known about the parts of formulas, whatever the values of their parameters."""

    def __init__(self, variable: sp.Symbol, others: tuple[sp.Symbol, ...] = ()) -> None:
        self.variable = variable
        self._varies: dict[sp.Basic, bool] = dict.fromkeys((variable, *others), True)
        self._lines: dict[sp.Basic, tuple[sp.Expr, sp.Expr] | None] = {}
        self._differences: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
        self._slopes: dict[sp.Expr, sp.Expr] = {}

    def varies(self, node: sp.Basic) -> bool:
        if node not in self._varies:
            self._varies[node] = any(map(self.varies, node.args))
        return self._varies[node]

    def size(self, node: sp.Basic) -> int:
        """The number of operations that depend on the variable."""
        return 1 + sum(map(self.size, node.args)) if node.args and self.varies(node) else 0

    def line(self, node: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """The slope and the intercept, if the part is linear in the variable."""
        if node not in self._lines:
            self._lines[node] = self._line(node)
        return self._lines[node]

    def difference(self, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        if (left, right) not in self._differences:
            self._differences[left, right] = left - right
        return self._differences[left, right]

    def slope(self, node: sp.Expr) -> sp.Expr:
        """The derivative between jumps. One that cannot be had counts as zero."""
        if node not in self._slopes:
            self._slopes[node] = self._slope(node)
        return self._slopes[node]

    def _line(self, node: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        if not self.varies(node):
            return sp.S.Zero, node
        if node == self.variable:
            return sp.S.One, sp.S.Zero
        moving = [part for part in node.args if self.varies(part)]
        if not (node.is_Add or (node.is_Mul and len(moving) == 1)):
            return None
        lines = [line for line in map(self.line, moving) if line]
        if len(lines) < len(moving):
            return None
        fixed = node.func(*(part for part in node.args if not self.varies(part)))
        slope, intercept = (sp.Add(*column) for column in zip(*lines, strict=True))
        return (slope, intercept + fixed) if node.is_Add else (slope * fixed, intercept * fixed)

    def _slope(self, node: Any) -> sp.Expr:
        # SymPy's own `diff` asks slow questions of every part, and leaves steps unevaluated.
        if line := self.line(node):
            return line[0]
        parts = node.args
        if node.is_Add:
            return sp.Add(*map(self.slope, parts))
        if node.is_Mul:
            others = (parts[:i] + parts[i + 1 :] for i in range(len(parts)))
            return sp.Add(*(sp.Mul(self.slope(p), *o) for p, o in zip(parts, others, strict=True)))
        if node.is_Pow:
            inner = node.exp * self.slope(node.base) * node.base ** (node.exp - 1)
            if not self.varies(node.exp):
                return inner
            return inner + node * sp.log(node.base) * self.slope(node.exp)
        if node.is_Piecewise:
            pieces = ((self.slope(value), holds) for value, holds in parts)
            return sp.Piecewise(*pieces, evaluate=False)
        if isinstance(node, sp.frac | sp.Mod):
            return self.slope(parts[0])
        if isinstance(node, sp.sign | sp.Heaviside | sp.floor | sp.ceiling):
            return sp.S.Zero
        if isinstance(node, sp.Abs):
            return sp.sign(parts[0], evaluate=False) * self.slope(parts[0])
        moving = [i for i, part in enumerate(parts) if self.varies(part)]
        try:
            slope = sp.Add(*(node.fdiff(i + 1) * self.slope(parts[i]) for i in moving))
        except ValueError:
            return sp.S.Zero
        return sp.S.Zero if slope.has(sp.Derivative, sp.meijerg) else slope


class Points(NamedTuple):
    """anchor + residue + distance, in flat arrays.

    Points may be given a `cell`: a label that promises that no break point lies between those
    that share it. A long sum or list of pieces is then evaluated only where each part counts.
    """

    anchor: Array
    residue: Array | float = 0.0
    distance: Scaled = ZERO
    cell: np.ndarray | None = None

    def take(self, index: np.ndarray) -> "Points":
        residue = self.residue[index] if isinstance(self.residue, np.ndarray) else self.residue
        return Points(self.anchor[index], residue, self.distance.take(index))


class Root(NamedTuple):
    """A linear part, as slope * (x - exact)."""

    slope: Scaled
    exact: Fraction
    nearest: float
    residue: float


def split(exact: Fraction) -> tuple[float, float]:
    """The nearest float, and what is left over."""
    return float(exact), float(exact - Fraction(float(exact)))


def as_fraction(value: Any) -> Fraction | None:
    """An mpmath number, or None unless it is real and within the range of floats."""
    if value.imag or not abs(value) < 1e308:
        return None
    negative, digits, exponent, bits = value._mpf_
    return (
        (-1) ** negative * digits * Fraction(2) ** exponent
        if exponent + bits > -1100
        else Fraction(0)
    )


class Evaluator:
    """Evaluates any part of a formula at one set of values of the parameters."""

    def __init__(self, structure: Structure, values: Mapping[sp.Symbol, float]) -> None:
        self.structure, self.values = structure, values
        self._constants: dict[sp.Basic, Scaled] = {}
        self._exact: dict[sp.Basic, Fraction | None] = {}
        self._roots: dict[sp.Basic, Root | None] = {}

    def __call__(
        self, node: sp.Expr, points: Points, others: Mapping[sp.Symbol, Scaled] | None = None
    ) -> Scaled:
        """The part at these points, with values there of any other symbols that vary."""
        return _Anchored(self, points, others or {})(node).filled(points.anchor.shape)

    def precise(self, node: sp.Expr, x: Any, digits: int = 17) -> Any:
        return precise(node, {**self.values, self.structure.variable: x}, digits)

    def constant(self, node: sp.Expr) -> Scaled:
        if node not in self._constants:
            self._constants[node] = from_precise(precise(node, self.values))
        return self._constants[node]

    def exact(self, node: sp.Expr) -> Fraction | None:
        """A constant to the precision of an anchor, if it is real and in the range of floats."""
        if node not in self._exact:
            self._exact[node] = as_fraction(precise(node, self.values, ANCHOR_DIGITS))
        return self._exact[node]

    def root(self, node: sp.Expr) -> Root | None:
        """The part by its root, if it is linear and has one."""
        if node not in self._roots:
            self._roots[node] = self._root(node)
        return self._roots[node]

    def _root(self, node: sp.Expr) -> Root | None:
        if not (line := self.structure.line(node)):
            return None
        slope, intercept = map(self.exact, line)
        if not slope or intercept is None or not abs(intercept / slope) < 1e308:
            return None
        return Root(self.constant(line[0]), -intercept / slope, *split(-intercept / slope))


@dataclass
class _Cells:
    """Points grouped by their cell, with the two outermost points of each."""

    order: np.ndarray
    starts: np.ndarray
    outermost: Points

    def members(self, chosen: np.ndarray) -> np.ndarray:
        starts, counts = self.starts[:-1][chosen], np.diff(self.starts)[chosen]
        return self.order[starts.repeat(counts) + ranks(counts)]


class _Anchored(ScaledWalk):
    def __init__(
        self, evaluator: Evaluator, points: Points, others: Mapping[sp.Symbol, Scaled]
    ) -> None:
        super().__init__(others)
        self.others = others
        self.evaluator, self.structure, self.points = evaluator, evaluator.structure, points

    def visit(self, node: Any) -> Any:
        if not isinstance(node, sp.Expr):
            return super().visit(node)
        if not self.structure.varies(node):
            return self.evaluator.constant(node)
        if node.is_Symbol:
            return self._from(0.0, 0.0)
        if node.is_Add and (root := self.evaluator.root(node)):
            return scaled.multiply(root.slope, self._from(root.nearest, root.residue))
        return super().visit(node)

    def varies(self, node: sp.Basic) -> bool:
        return self.structure.varies(node)

    def difference(self, left: sp.Expr, right: sp.Expr) -> Scaled:
        return self(self.structure.difference(left, right))

    def add(self, node: sp.Add) -> Scaled:
        if len(node.args) < WIDE or self.points.cell is None:
            return super().add(node)
        outermost = self._cells.outermost
        sizes = np.array([self.evaluator(term, outermost).logarithm() for term in node.args])
        sizes = sizes.reshape(len(node.args), 2, -1)
        unfelt = np.fmax.reduce(sizes.min(axis=1), axis=0) - _UNFELT * scaled.LN2
        total = ZERO.filled(self.points.anchor.shape)
        for term, felt in zip(node.args, ~(sizes.max(axis=1) <= unfelt), strict=True):
            if felt.any():
                index = self._cells.members(felt)
                total.put(index, scaled.add(total.take(index), self._at(index)(term)))
        return total

    def apply(self, function: Function, node: Any) -> Scaled:
        """Whole periods are taken off exactly, so that the zeros and steps at anchors are sharp."""
        periodic = isinstance(node, TRIGONOMETRIC + STEPPED) and len(node.args) == 1
        if not periodic or self.points.distance is ZERO or not self.evaluator.root(node.args[0]):
            return super().apply(function, node)
        if isinstance(node, STEPPED):
            whole, rest = self._reduced(node.args[0], sp.S.One)
            steps = applied(sp.ceiling if isinstance(node, sp.ceiling) else sp.floor, rest)
            if isinstance(node, sp.frac):
                return scaled.add(rest, steps.negated())
            return Scaled.of(whole + steps.floats()[0], steps.floats()[1])
        quarters, rest = self._reduced(node.args[0], sp.pi / 2)
        sine, cosine = applied(sp.sin, rest), applied(sp.cos, rest)

        def turned(quarters: Array) -> Scaled:
            value = scaled.where(quarters % 2 == 0, sine, cosine)
            return value._replace(mantissa=np.where(quarters % 4 < 2, 1, -1) * value.mantissa)

        found = UNKNOWN
        for index, power in enumerate(_SINE_AND_COSINE[type(node)]):
            if power:
                factor = scaled.power(turned(quarters + index), power, 0.0)
                found = factor if found is UNKNOWN else scaled.multiply(found, factor)
        return found

    def choose(self, node: sp.Piecewise) -> Scaled:
        result = UNKNOWN.filled(self.points.anchor.shape)
        left = np.arange(self.points.anchor.size)
        if len(node.args) >= WIDE and self.points.cell is not None:
            pieces = self._at(self._cells.outermost)._pieces(node).reshape(2, -1)
            agreed = np.where(pieces[0] == pieces[1], pieces[0], -1)
            for piece in np.unique(agreed[agreed >= 0]):
                index = self._cells.members(agreed == piece)
                result.put(index, self._at(index)(node.args[piece].expr))
            left = self._cells.members(agreed < 0)
        pieces = self._at(left)._pieces(node)
        for piece in np.unique(pieces[pieces >= 0]):
            index = left[pieces == piece]
            result.put(index, self._at(index)(node.args[piece].expr))
        return result

    def _pieces(self, node: sp.Piecewise) -> np.ndarray:
        """Which piece holds at each point: -1 where none does, or rounding decides."""
        pieces = np.full(self.points.anchor.size, -1)
        left = np.arange(pieces.size)
        for piece, (_, condition) in enumerate(node.args):
            if not left.size:
                break
            holds = np.broadcast_to(self._at(left)(condition), left.shape)
            pieces[left[holds == 1]] = piece
            left = left[holds == 0]
        return pieces

    def _at(self, points: np.ndarray | Points) -> "_Anchored":
        if isinstance(points, Points):
            return _Anchored(self.evaluator, points, {})
        others = {name: value.take(points) for name, value in self.others.items()}
        return _Anchored(self.evaluator, self.points.take(points), others)

    @cached_property
    def _cells(self) -> _Cells:
        anchor, _, distance, cell = self.points
        away = np.broadcast_to(distance.logarithm(), anchor.shape)
        order = np.lexsort((away, anchor, cell))
        starts = np.flatnonzero(np.diff(np.asarray(cell)[order], prepend=-1, append=-1))
        ends = np.append(order[starts[:-1]], order[starts[1:] - 1])
        return _Cells(order, starts, self.points.take(ends))

    def _reduced(self, line: sp.Expr, period: sp.Expr) -> tuple[Array, Scaled]:
        """A linear part, as the whole periods in it at the anchor, and the rest."""
        anchor, residue, distance, _ = self.points
        root: Any = self.evaluator.root(line)
        slope = self.structure.line(line)[0]  # type: ignore[index]
        rate = self.evaluator.exact(slope / period) or Fraction(0)
        anchors, which = np.unique(anchor + 1j * residue, return_inverse=True)
        wholes, rests = np.empty((2, anchors.size))
        for index, place in enumerate(anchors):
            at = Fraction(place.real) + Fraction(place.imag)
            turns = (at - root.exact) * rate
            rest = turns - round(turns)
            meant = abs(rest) * _SURE_DIGITS <= abs(at * rate)
            wholes[index] = round(turns) if abs(turns) < 2**50 else np.nan
            rests[index] = 0 if meant else rest
        start = Scaled.of(rests[which] + 0 * wholes[which])
        start = scaled.multiply(start, self(period))
        return wholes[which], scaled.add(start, scaled.multiply(root.slope, distance))

    def _from(self, nearest: float, residue: float) -> Scaled:
        """x minus a number, which loses nothing when that number is the anchor."""
        anchor, left_over, distance, _ = self.points
        offset = (anchor - nearest) + (left_over - residue)
        if not offset.any():
            return distance
        exact = distance is ZERO and not residue
        mantissa, exponent = np.frexp(offset)
        error = EPSILON * ((nearest != 0) if exact else 1.0)
        base = Scaled(mantissa, np.where(offset == 0, -np.inf, exponent), error)
        return base if distance is ZERO else scaled.add(base, distance)
