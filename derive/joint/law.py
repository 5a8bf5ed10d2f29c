"""A plan at given values of its parameters: the map from the unit cube, and the total mass."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np
import sympy as sp

from derive.arithmetic.floats import EPSILON, bounded, evaluate
from derive.density import Values
from derive.errors import Error
from derive.joint.density import Columns, selected
from derive.joint.plan import Plan, Stage
from derive.joint.tabulated import Table
from derive.numeric import log_density
from derive.recipe import DensityRecipe
from derive.stable.law import ClosedLaw
from derive.values import shape_of
from samplers.collection import groups
from samplers.inversion import LAW_BLOCK, Inversion
from samplers.law import Array, Mask
from samplers.uniform import blocks

_TRIAL_DRAWS = 512
_SLOW_DRAWS = 2  # of those; with more, a table is the faster way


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
        laws: dict[sp.Symbol, Any] = {x: inversion.law for x, inversion in self._fixed.items()}
        log_mass += sum(laws[s.variable].log_mass for s in plan.stages if not s.solved)
        self.log_mass = np.broadcast_to(log_mass, shape_of(values))
        self.error = max([EPSILON, *(part.error for part in (self.table, *laws.values()) if part)])

    @np.errstate(all="ignore")
    def audited(self) -> Self:
        """Raises `Unsound` unless each closed form passes at a trial run of draws."""
        if not np.isfinite(self.log_mass):
            raise Unsound
        u = np.random.default_rng(0).random((_TRIAL_DRAWS, len(self.plan.variables)))
        known: Columns = dict(self.values)
        if self.table:
            known |= self.table.transform(u[:, [self.plan.column(x) for x in self.table.order]])
        for stage, recipe in zip(self.plan.stages, self._recipes, strict=True):
            inputs, levels = _inputs(stage, known), u[:, stage.column]
            if stage.given:
                self.error = max(self.error, _trial_error(stage, inputs, levels, recipe.tolerance))
            if stage.solved:
                _require_mass(stage, recipe, inputs)
            known[stage.variable] = self._draw(stage, recipe, known, levels)
        return self

    @np.errstate(all="ignore")
    def transform(self, u: Array) -> Array:
        rows = u.reshape(-1, u.shape[-1])
        points, values = np.empty(rows.shape), selected(self.values, np.ones(u.shape[:-1], bool))
        for block in blocks(len(rows), LAW_BLOCK):
            known = {name: v[block] if np.ndim(v) else v for name, v in values.items()}
            if self.table:
                columns = [self.plan.column(x) for x in self.table.order]
                known |= self.table.transform(rows[block, columns])
            for stage, recipe in zip(self.plan.stages, self._recipes, strict=True):
                known[stage.variable] = self._draw(stage, recipe, known, rows[block, stage.column])
            known |= {x: evaluate(output, known) for x, output in self.plan.outputs.items()}
            # A sine and a cosine can round a point to just beyond the rim.
            for x, ends in self.plan.polar.old.ranges.items() if self.plan.polar else ():
                known[x] = _off_the_ends(known[x], ends, known)
            points[block] = np.column_stack([known[x] for x in self.plan.variables])
        return points.reshape(u.shape)

    def _draw(self, stage: Stage, recipe: DensityRecipe, known: Columns, u: Array) -> Array:
        inputs = _inputs(stage, known)
        if stage.variable in self._fixed:
            x = self._fixed[stage.variable].many(u, False)
        else:
            assert stage.forms is not None
            x, wide = (
                np.empty(u.shape),
                np.broadcast_to(_is_wide(stage, inputs, recipe.tolerance), u.shape),
            )
            levels = {stage.forms.u: u, stage.forms.v: 1 - u}
            x[~wide] = evaluate(stage.forms.quantile, selected(inputs | levels, ~wide))
            if wide.any():
                law = ClosedLaw(
                    stage.forms, selected(inputs, wide), recipe.tolerance, recipe.numeric
                )
                x[wide] = law.quantile(np.minimum(u, 1 - u)[wide], u[wide] > 0.5)
        return _off_the_ends(x, (stage.density.lower, stage.density.upper), inputs)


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


def _is_wide(stage: Stage, inputs: Columns, tolerance: float) -> Mask:
    """Where rounding leaves the range itself known to the tolerance, as 1 - x - y near 0 is not."""
    (lower, slack), (upper, more) = (
        bounded(end, inputs) for end in (stage.density.lower, stage.density.upper)
    )
    return (upper - lower) * tolerance > 16 * (slack + more)


def _trial_error(stage: Stage, inputs: Columns, u: Array, tolerance: float) -> float:
    """The closed quantile must undo the CDF, and seldom need the slow way round its rounding."""
    forms, wide = stage.forms, _is_wide(stage, inputs, tolerance)
    assert forms is not None
    x, error = bounded(forms.quantile, inputs | {forms.u: u, forms.v: 1 - u})
    height = np.exp(evaluate(forms.logpdf, inputs | {forms.x: x}))
    lower, upper = (evaluate(end, inputs) for end in forms.ends)
    scale = np.fmax(abs(x), np.nan_to_num(np.minimum(u, 1 - u) / height, posinf=0))
    sure = wide & (error <= tolerance / 4 * scale + 1e-320)
    back, slack = bounded(forms.cdf, inputs | {forms.x: (x, error)})
    is_wrong = (
        (abs(back - u) > 1e-9 + 4 * slack) | (x + 4 * error < lower) | (x - 4 * error > upper)
    )
    if (sure & is_wrong).any() or (wide & ~sure).sum() > _SLOW_DRAWS:
        raise Unsound
    return float(np.max(error / scale, where=sure & (scale > 1e-300), initial=0))


def _require_mass(stage: Stage, recipe: DensityRecipe, inputs: Columns) -> None:
    """Quadrature knows nothing of the substitutions, so it would see a lost piece or branch."""
    few = {name: value[:3] if np.ndim(value) else value for name, value in inputs.items()}
    try:
        law: Any = recipe.numeric(few)
    except Error as refusal:
        if refusal.cause in ("accuracy", "limit", "empty-support"):
            return
        raise Unsound from None
    if not np.allclose(log_density(stage.mass, few), law.log_mass, rtol=1e-9, atol=1e-7):
        raise Unsound


def _off_the_ends(x: Array, ends: tuple[sp.Expr, sp.Expr], known: Columns) -> Array:
    """The next stage needs a point inside the open range, and a finite one."""
    lower, upper = (evaluate(end, known) for end in ends)
    inside = np.clip(x, np.nextafter(lower, upper), np.nextafter(upper, lower))
    return np.where(upper > np.nextafter(lower, upper), inside, np.nan_to_num(lower))
