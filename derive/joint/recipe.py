"""How a derivation from a joint density turns values of its parameters into a sampler."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import sympy as sp

from derive.density import Values
from derive.errors import Error
from derive.joint.audit import Unsound, audited
from derive.joint.density import JointDensity
from derive.joint.law import Each, JointLaw, Staged
from derive.joint.plan import Plan, sign_cases
from derive.joint.refusals import require_density
from derive.joint.sampler import JointSampler
from derive.joint.tabulated import TABLE_TOLERANCE
from derive.region import Point
from derive.values import distinct_sets, first_broken, naming_broken, shape_of
from samplers.law import Array

_MAX_LAWS = 256  # distinct values that are each given a law of their own


@dataclass(frozen=True)
class JointRecipe:
    """The formula as given is `scale` times that of `density`."""

    density: JointDensity
    scale: sp.Expr  # the factors whose parameters normalising cancels
    plan: Plan
    tolerance: float
    is_stated: bool  # by the user; else a table has a tolerance of its own

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return tuple(sorted({*self.density.parameters, *self.scale.free_symbols}, key=str))

    @property
    def optional(self) -> tuple[sp.Symbol, ...]:
        return tuple(name for name in self.parameters if name not in self.density.parameters)

    @property
    def assumed(self) -> tuple[sp.Basic, ...]:
        return self.density.assumed

    @property
    def table_tolerance(self) -> float:
        return self.tolerance if self.is_stated else TABLE_TOLERANCE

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
        tolerance = self.table_tolerance if law.tables else self.tolerance
        if law.tables and (worst := max(law.tables, key=lambda t: t.error)).error > tolerance:
            raise worst.shortfall(tolerance)
        return JointSampler(self.density, self.plan.variables, values, law, shape, tolerance)

    def _law(self, values: Values) -> JointLaw:
        distinct, which = distinct_sets(values)

        def single(row: np.ndarray) -> Staged:
            return self._single(dict(zip(values, map(float, row), strict=True)))

        if not which.shape:
            return single(distinct[0])
        if (rows := self._representatives(values, distinct)) is not None:
            laws = list(takewhile(lambda law: law.plan is self.plan, map(single, rows)))
            if len(laws) == len(rows):
                shared = Staged(self.plan, values, self.tolerance)
                shared.error = max(law.error for law in (shared, *laws))
                return shared
        if len(distinct) > _MAX_LAWS:
            raise Error(
                "limit",
                f"No one closed form serves all these values, so each needs a sampler of its own. "
                f"There are {len(distinct):,}: give at most {_MAX_LAWS} at a time.",
            )
        return Each(list(map(single, distinct)), which)

    def _representatives(self, values: Values, distinct: Array) -> Array | None:
        """The sets of values whose audits stand for all: the extremes, and one for each case."""
        if first_broken(self.plan.conditions, values):
            return None
        if (constants := self.plan.constants(values)) is None:
            return None
        first = sign_cases(constants, dict(zip(values, distinct.T, strict=True)))
        rows = np.unique([*first, *distinct.argmin(axis=0), *distinct.argmax(axis=0)])
        return distinct[rows] if len(rows) <= _MAX_LAWS else None

    def follows_plan(self, point: Point) -> bool:
        """Whether the plan itself holds at these values. Those that give no density are refused."""
        own = {name: point[name] for name in self.density.parameters}
        require_density(self.density, own)
        return self._audited(self.plan, own) is not None

    def _single(self, point: Point) -> Staged:
        """The plan's law where it holds and passes its audit, else one with more in a table."""
        values = {name: np.array(value) for name, value in point.items()}
        *plans, whole = self.plan, *self.plan.fallbacks()
        with naming_broken(self.plan.conditions, values):
            require_density(self.density, point)
            laws = (self._audited(plan, point) for plan in plans if plan.stages)
            return next(filter(None, laws), None) or Staged(whole, values, self.tolerance)

    def _audited(self, plan: Plan, point: Point) -> Staged | None:
        try:
            if plan.holds_at(point):
                return audited(plan, self.density, point, self.tolerance)
        except Unsound:
            pass
        except Error as refusal:
            # Quadrature in one variable sees slower divergence than a table does.
            if refusal.cause == "diverges":
                raise
        return None
