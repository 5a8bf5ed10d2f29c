"""A formula at many sets of values at once, measured from its ends and the roots of its lines."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import bounded, evaluate
from derive.density import Density
from derive.numeric.structure import Structure
from derive.numeric.walk import TRIGONOMETRIC, ScaledWalk
from samplers.collection import groups
from samplers.law import Array, Mask
from samplers.mesh import pick
from samplers.scaled import EPSILON, Scaled

FEW = 12  # sets of values, which are quicker one at a time
_MAX_KNOTS = 12
_DISTANCE = sp.Dummy("t", real=True)
_HIDING = 5  # the rise of an exponent between two nodes at which a peak may escape them


def arrangements(
    structure: Structure, density: Density, values: Mapping[sp.Symbol, Array], signs: Array
) -> Iterator[tuple[np.ndarray, int, list[sp.Expr]]]:
    """The sets of values that share a sign and an order of knots, with that sign and those knots.

    Those with no sign, with an end that floats get wrong, or in a small group are left out.
    """
    roots = list(dict.fromkeys(_linear_roots(structure, density.formula)))
    if density.lower.is_infinite and density.upper.is_infinite:
        roots = roots or [sp.S.Zero]
    if len(roots) > _MAX_KNOTS:
        return
    (lower, below), (upper, above) = bounded(density.lower, values), bounded(density.upper, values)
    usable = (lower < upper) & (signs != 0)
    for end, doubt in ((lower, below), (upper, above)):
        usable &= doubt <= 64 * EPSILON * np.maximum(np.abs(end), np.fmin(upper - lower, 1))
    places: list[Array] = []
    for root in roots:
        place = evaluate(root, values)
        new = (lower < place) & (place < upper) & (sum(place == other for other in places) == 0)
        places.append(np.broadcast_to(np.where(new, place, np.nan), signs.shape))
    code: Any = 1 + (signs > 0)
    for place in places:  # each digit is a knot's rank, or 0 if it is left out
        code = code * (_MAX_KNOTS + 1) + sum(other <= place for other in places)
    for label, members in groups(code * usable):
        if label and members.size > FEW:
            own = np.array([place[members[0]] for place in places])
            knots = [roots[index] for index in np.argsort(own) if not np.isnan(own[index])]
            yield members, int(signs[members[0]]), [density.lower, *knots, density.upper]


def _linear_roots(structure: Structure, node: Any) -> Iterator[sp.Expr]:
    """The roots of the linear parts at which something sudden may happen."""
    if not structure.varies(node):
        return
    if isinstance(node, sp.Expr) and (line := structure.line(node)):
        yield from [-line[1] / line[0]] if line[0] != 0 else []
    elif node.is_Relational or isinstance(node, sp.Min | sp.Max):
        for pair in combinations(node.args, 2):
            yield from _linear_roots(structure, structure.difference(*pair))
    elif not (isinstance(node, (sp.exp, *TRIGONOMETRIC)) and structure.line(node.args[0])):
        if isinstance(node, sp.log):
            yield from _linear_roots(structure, structure.difference(node.args[0], sp.S.One))
        for part in node.args:
            yield from _linear_roots(structure, part)


class Shifted:
    """A `Family`: the formula in the distance from each of its knots, which are in order."""

    def __init__(
        self,
        structure: Structure,
        kernel: sp.Expr,
        knots: list[sp.Expr],
        values: Mapping[sp.Symbol, Array],
    ) -> None:
        self._values = values
        self.knots = [np.atleast_1d(evaluate(knot, values)) for knot in knots]
        self._kernels = [
            None if knot.is_infinite else _shifted(structure, kernel, knot) for knot in knots
        ]
        along = Structure(_DISTANCE)
        self._slopes = [
            [along.slope(exponent) for exponent in _peaked_exponents(along, kernel)]
            for kernel in self._kernels
        ]

    def floats(self, knot: int, distance: Array, members: Any) -> Array:
        return evaluate(self._kernels[knot], self._at(distance, members))

    def rounding(self, knot: int, distance: Array, members: Any) -> Array:
        inputs = self._at((distance, EPSILON * np.abs(distance)), members)
        return bounded(self._kernels[knot], inputs)[1]

    def scaled(self, knot: int, distance: Array, members: Any) -> Scaled:
        inputs = {name: Scaled.of(value) for name, value in self._at(distance, members).items()}
        inputs[_DISTANCE] = inputs[_DISTANCE]._replace(error=EPSILON)
        return ScaledWalk(inputs)(self._kernels[knot])

    def hides(self, knot: int, distance: Array, members: Any) -> Mask | bool:
        hidden: Any = False
        for slope in self._slopes[knot]:
            found, at = np.broadcast_arrays(evaluate(slope, self._at(distance, members)), distance)
            rise = np.minimum(found[:-1], -found[1:]) * np.diff(at, axis=0)
            hidden = hidden | (rise > _HIDING).any(axis=0)
        return hidden

    def _at(self, distance: Any, members: Any) -> dict[sp.Symbol, Any]:
        return {name: pick(v, members) for name, v in self._values.items()} | {_DISTANCE: distance}


def _shifted(structure: Structure, node: Any, knot: sp.Expr) -> Any:
    """The part at knot + distance, with each line multiplied out so that its root cancels."""
    if not structure.varies(node):
        return node
    if node.is_Relational:
        return node.func(_shifted(structure, structure.difference(*node.args), knot), 0)
    if isinstance(node, sp.Expr) and (line := structure.line(node)):
        return line[0] * _DISTANCE + sp.cancel(line[0] * knot + line[1])
    moved = node.func(*(_shifted(structure, part, knot) for part in node.args))
    polynomial = node.is_Add and moved.is_polynomial(_DISTANCE)
    return moved.expand() if polynomial and moved.subs(_DISTANCE, 0) == 0 else moved


def _peaked_exponents(structure: Structure, kernel: sp.Expr | None) -> set[sp.Expr]:
    """The exponents inside sums that are not linear: one may make a line on a background."""
    sums = [] if kernel is None else kernel.atoms(sp.Add)
    exponents = {node.args[0] for total in sums for node in total.atoms(sp.exp)}
    return {exponent for exponent in exponents if not structure.line(exponent)}
