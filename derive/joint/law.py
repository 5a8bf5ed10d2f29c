"""A plan at given values of its parameters: the map from the unit cube, and the total mass."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import sympy as sp

from derive.arithmetic.floats import EPSILON, bounded, evaluate
from derive.density import Values
from derive.errors import Error
from derive.joint.density import Columns, JointDensity, selected
from derive.joint.plan import Plan, Stage
from derive.joint.tabulated import Table
from derive.numeric import log_density
from derive.recipe import DensityRecipe
from derive.stable.law import ClosedLaw
from derive.values import shape_of
from samplers.collection import groups
from samplers.inversion import LAW_BLOCK, Inversion
from samplers.law import Array
from samplers.uniform import blocks

_PILOT = np.array([[0.43, 0.61, 0.29], [0.02, 0.93, 0.55], [0.97, 0.08, 0.81]])


class JointLaw(Protocol):
    """`log_mass` has the broadcast shape of the parameter values."""

    log_mass: Array
    error: float

    def transform(self, u: Array) -> Array:
        """Points for uniforms in (0, 1), whose leading axes end with the shape of the values."""


class Unsound(Exception):
    """A closed form failed its check at these values."""


class Staged:
    """The table's variables first, if there is one, then each stage's given those before."""

    @np.errstate(all="ignore")
    def __init__(self, plan: Plan, values: Values, tolerance: float) -> None:
        self.plan, self.values = plan, values
        self._recipes = [
            DensityRecipe(stage.density, tolerance, stage.forms, found=stage.conditions)
            for stage in plan.stages
        ]
        self._fixed = {
            stage.variable: Inversion(recipe.law(own), tolerance)
            for stage, recipe in zip(plan.stages, self._recipes, strict=True)
            if not stage.given and not shape_of(own := _inputs(stage, values))
        }
        point = {name: float(value) for name, value in values.items() if not np.ndim(value)}
        self.table = Table(plan.rest, point, tolerance) if plan.rest.ranges else None
        log_mass = self.table.log_mass if self.table else log_density(plan.rest.formula, values)
        laws = {x: inversion.law for x, inversion in self._fixed.items()}
        log_mass += sum(laws[s.variable].log_mass for s in plan.stages if not s.solved)  # type: ignore[attr-defined]
        self.log_mass = np.broadcast_to(log_mass, shape_of(values))
        self.error = max([EPSILON, *(part.error for part in (self.table, *laws.values()) if part)])

    @np.errstate(all="ignore")
    def audit(self) -> None:
        """Hold each closed integral against quadrature, at a few points drawn up to that stage."""
        if not np.isfinite(self.log_mass):
            raise Unsound
        known: Columns = dict(self.values)
        known |= self.table.transform(_PILOT[:, : len(self.plan.rest.ranges)]) if self.table else {}
        for stage, recipe in zip(self.plan.stages, self._recipes, strict=True):
            inputs = _inputs(stage, known)
            if stage.given and stage.forms:
                law = ClosedLaw(stage.forms, inputs, recipe.tolerance, recipe.numeric)
                if not law.audit():
                    raise Unsound
                self.error = max(self.error, law.error)
            if stage.solved and not _agree(stage, recipe, inputs):
                raise Unsound
            known[stage.variable] = self._draw(stage, recipe, known, _PILOT[:, stage.column])

    @np.errstate(all="ignore")
    def transform(self, u: Array) -> Array:
        rows = u.reshape(-1, u.shape[-1])
        points, values = np.empty(rows.shape), selected(self.values, np.ones(u.shape[:-1], bool))
        for block in blocks(len(rows), LAW_BLOCK):
            known = {name: v[block] if np.ndim(v) else v for name, v in values.items()}
            if self.table:
                columns = [self.plan.column(x) for x in self.plan.rest.ranges]
                known |= self.table.transform(rows[block, columns])
            for stage, recipe in zip(self.plan.stages, self._recipes, strict=True):
                known[stage.variable] = self._draw(stage, recipe, known, rows[block, stage.column])
            known |= {x: evaluate(output, known) for x, output in self.plan.outputs.items()}
            if self.plan.polar:
                _keep_inside(self.plan.polar.old, known)
            points[block] = np.column_stack([known[x] for x in self.plan.variables])
        return points.reshape(u.shape)

    def _draw(self, stage: Stage, recipe: DensityRecipe, known: Columns, u: Array) -> Array:
        ends = stage.density.lower, stage.density.upper
        (lower, slack), (upper, more) = (bounded(end, known) for end in ends)
        if stage.variable in self._fixed:
            return _off_the_ends(self._fixed[stage.variable].many(u, False), lower, upper)
        assert stage.forms is not None
        # Earlier variables may have been rounded to where this one has no room.
        roomy = np.broadcast_to(upper - lower > 4 * (slack + more) + 1e-300, u.shape)
        x = np.array(np.broadcast_to(np.nan_to_num(lower), u.shape))
        if roomy.any():
            inputs = selected(_inputs(stage, known), roomy)
            law = ClosedLaw(stage.forms, inputs, recipe.tolerance, recipe.numeric)
            x[roomy] = law.quantile(np.minimum(u, 1 - u)[roomy], u[roomy] > 0.5)
        return _off_the_ends(x, lower, upper)


class Each:
    """Several laws, arranged as one law with array parameters."""

    def __init__(self, laws: Sequence[JointLaw], which: np.ndarray) -> None:
        self._laws, self._which = laws, which
        self.log_mass = np.array([law.log_mass for law in laws])[which]
        self.error = max(law.error for law in laws)

    def transform(self, u: Array) -> Array:
        rows = u.reshape(-1, u.shape[-1])
        points = np.empty(rows.shape)
        for label, index in groups(np.broadcast_to(self._which, u.shape[:-1]).ravel()):
            points[index] = self._laws[label].transform(rows[index])
        return points.reshape(u.shape)


def _inputs(stage: Stage, known: Columns | Values) -> Columns:
    names = {*stage.density.parameters, *sp.Tuple(*stage.density.assumed).free_symbols}
    return {name: value for name, value in known.items() if name in names}


def _agree(stage: Stage, recipe: DensityRecipe, inputs: Columns) -> bool:
    try:
        law = recipe.numeric(inputs)
    except Error as refusal:
        if stage.given:
            return refusal.cause in ("accuracy", "limit")
        if refusal.cause in ("accuracy", "limit"):
            return True
        raise
    return np.allclose(log_density(stage.mass, inputs), law.log_mass, rtol=1e-9, atol=1e-7)  # type: ignore[attr-defined]


def _off_the_ends(x: Array, lower: Array, upper: Array) -> Array:
    """The next stage needs a point inside the open range, and a finite one."""
    return np.fmax(np.fmin(x, np.nextafter(upper, lower)), np.nextafter(lower, upper))


def _keep_inside(density: JointDensity, known: Columns) -> None:
    """A sine and a cosine can round a point to just beyond the rim."""
    for x, ends in density.ranges.items():
        known[x] = _off_the_ends(known[x], *(evaluate(end, known) for end in ends))
