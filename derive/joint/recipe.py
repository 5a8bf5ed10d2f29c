"""How a derivation from a joint density turns values of its parameters into a sampler."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from derive.density import Values
from derive.errors import Error
from derive.joint.density import JointDensity
from derive.joint.law import Each, JointLaw, Staged, Unsound
from derive.joint.plan import Plan
from derive.joint.refusals import require_density
from derive.joint.sampler import JointSampler
from derive.region import Point
from derive.values import distinct_sets, first_broken, naming_broken, shape_of

_MAX_LAWS = 256  # distinct values that are each given a law of their own


@dataclass(frozen=True)
class JointRecipe:
    """The formula as given is `scale` times that of `density`."""

    density: JointDensity
    scale: sp.Expr  # the factors whose parameters normalising cancels
    plan: Plan
    tolerance: float

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return tuple(sorted({*self.density.parameters, *self.scale.free_symbols}, key=str))

    @property
    def optional(self) -> tuple[sp.Symbol, ...]:
        return tuple(name for name in self.parameters if name not in self.density.parameters)

    @property
    def assumed(self) -> tuple[sp.Basic, ...]:
        return self.density.assumed

    @cached_property
    def fixed(self) -> Staged:
        """The law, if there are no parameters."""
        return self._single({})

    def sampler(self, values: Values) -> JointSampler:
        if 0 in shape_of(values):
            raise Error("parameter", "An array of values is empty. Give at least one value.")
        if broken := first_broken([sp.Gt(self.scale, 0, evaluate=False)], values):
            raise Error("parameter", f"{broken} That factor is not needed: leave its values out.")
        shape = shape_of(values)
        values = {name: values[name] for name in self.density.parameters}
        law = self._law(values) if values else self.fixed
        return JointSampler(self.density, self.plan.variables, values, law, shape, self.tolerance)

    def _law(self, values: Values) -> JointLaw:
        distinct, which = distinct_sets(values)

        def single(row: np.ndarray) -> Staged:
            return self._single(dict(zip(values, map(float, row), strict=True)))

        if not which.shape:
            return single(distinct[0])
        if self.plan.is_uniform and not first_broken(self.plan.conditions, values):
            extremes = distinct[np.unique([distinct.argmin(axis=0), distinct.argmax(axis=0)])]
            if all(single(row).plan is self.plan for row in extremes):
                return Staged(self.plan, values, self.tolerance)
        if len(distinct) > _MAX_LAWS:
            raise Error(
                "limit",
                f"No one closed form serves all these values, so each needs a sampler of its own. "
                f"There are {len(distinct):,}: give at most {_MAX_LAWS} at a time.",
            )
        return Each(list(map(single, distinct)), which)

    def _single(self, point: Point) -> Staged:
        """The plan's law where it holds and passes its audit, else a table of the whole density."""
        values = {name: np.array(value) for name, value in point.items()}
        with naming_broken(self.plan.conditions, values):
            require_density(self.density, point)
            if not self.plan.stages:
                return Staged(self.plan, values, self.tolerance)
            if self.plan.holds_at(point):
                try:
                    return Staged(self.plan, values, self.tolerance).audited()
                except (Unsound, Error) as failure:
                    # Quadrature in one variable sees slower divergence than a table does.
                    if getattr(failure, "cause", None) == "diverges":
                        raise
            return Staged(Plan(self.plan.variables, (self.density,)), values, self.tolerance)
