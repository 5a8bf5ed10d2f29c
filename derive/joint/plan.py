"""The search for an order in which the variables can be integrated out, and then drawn."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import TypeVar

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.deadline import TimeUp, deadline
from derive.density import Density
from derive.equality import Ranges
from derive.explain.names import Names
from derive.joint.density import JointDensity, is_nested, limits
from derive.joint.factors import merged, separated
from derive.joint.polar import Polar, polar_form
from derive.numeric import log_density
from derive.options import Options
from derive.region import Point
from derive.stable.forms import Forms
from derive.symbolic.cases import Cases
from derive.symbolic.solution import by_cases
from derive.symbolic.span import DEAD_ENDS
from derive.symbolic.special_values import solve_cases

T = TypeVar("T")


@dataclass(frozen=True)
class Stage:
    """One variable, drawn by inversion. Those that it is `given` are parameters of its density."""

    density: Density
    column: int
    given: tuple[sp.Symbol, ...]
    solved: Cases | None = None
    forms: Forms | None = None  # a stage that is given other variables always has them

    @property
    def variable(self) -> sp.Symbol:
        return self.density.variable

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        return self.solved.conditions if self.solved else ()

    @property
    def mass(self) -> sp.Expr:
        """Special values of the given variables have no probability, so they are left out."""
        density = self.density
        if self.solved is None:
            return sp.Integral(density.formula, (density.variable, density.lower, density.upper))
        *others, main = self.solved.cases
        kept = [c for c in others if not (self.given and isinstance(c.when, sp.Eq))]
        return by_cases([*((c.solution.mass, c.when) for c in kept), (main.solution.mass, sp.true)])


@dataclass(frozen=True)
class Plan:
    """`marginals[n]` is the density of what is drawn before `stages[n]`; the last is the whole.

    The first is a constant, unless some variables have no closed form and need a table. A stage's
    mass that has no closed form is a constant too, and is left out of the marginals.
    """

    variables: tuple[sp.Symbol, ...]  # the user's, one for each column
    marginals: tuple[JointDensity, ...]
    stages: tuple[Stage, ...] = ()
    polar: Polar | None = None

    @property
    def rest(self) -> JointDensity:
        return self.marginals[0]

    @property
    def closed(self) -> bool:
        return not self.rest.ranges and all(stage.forms for stage in self.stages)

    @property
    def is_box_muller(self) -> bool:
        return bool(self.polar and len(self.polar.outputs) == 2 and self.polar.is_normal)

    @property
    def mass(self) -> sp.Expr:
        """The integral of the whole formula. What has no closed form stays an integral."""
        ranges = [(x, *ends) for x, ends in self.rest.ranges.items()]
        rest = sp.Integral(self.rest.formula, *ranges[::-1]) if ranges else self.rest.formula
        return sp.Mul(rest, *(stage.mass for stage in self.stages if not stage.solved))

    @property
    def outputs(self) -> dict[sp.Symbol, sp.Expr]:
        return {x: self.polar.outputs.get(x, x) if self.polar else x for x in self.variables}

    @property
    def found(self) -> tuple[sp.Basic, ...]:
        """The conditions that the steps need. One that holds a variable is for all its values."""
        parts = [self.polar, *self.stages[::-1]]
        return tuple(dict.fromkeys(c for part in parts if part for c in part.conditions))

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        """Those on the parameters alone."""
        return tuple(c for c in self.found if not c.has(*self.marginals[-1].ranges))

    @property
    def is_uniform(self) -> bool:
        """Whether it is closed, and `conditions` alone say for which values."""
        is_cut = self.polar and self.polar.profile.has(sp.Piecewise, sp.Heaviside, sp.Max, sp.Min)
        return self.closed and self.found == self.conditions and not is_cut

    def column(self, x: sp.Symbol) -> int:
        """Which uniform draws this variable."""
        return self.variables.index(self.polar.coordinates.get(x, x) if self.polar else x)

    def holds_at(self, point: Point) -> bool:
        """Whether, at these values, the closed forms cover the whole support."""
        whole = self.marginals[-1]
        known = whole.at(whole.grid().clip(1e-5, 1 - 1e-5), point)
        masses = [stage.mass for stage in self.stages if stage.given]
        few = whole.at(np.tile([0.13, 0.41, 0.88], (len(whole.ranges), 1)), point)
        return (
            all(np.all(evaluate(condition, known)) for condition in self.found)
            and all(np.isfinite(log_density(mass, few)).any() for mass in masses)
            and (self.polar is None or self.polar.holds_at(point))
        )


class Search:
    """Tries polar coordinates, then each order that the bounds allow, within the time limit."""

    def __init__(
        self,
        density: JointDensity,
        variables: tuple[sp.Symbol, ...],
        names: Names,
        options: Options,
    ) -> None:
        self.unsolved = Plan(variables, (density,))
        self.names, self.method = names, options.method
        columns = range(1, len(variables) + 1)
        self.u, self.v = (tuple(names.symbol(f"{p}_{n}") for n in columns) for p in "uv")
        self.timed_out = False
        self._end = time.monotonic() + options.timeout
        self._stages: dict[Density, Stage] = {}

    def best(self) -> Plan:
        """The first plan with nothing left for a table, or else the one that leaves least."""
        best = self.unsolved
        for plan in () if self.method == "numeric" else self._starts():
            while plan.rest.ranges and (shorter := self._peeled(plan)):
                plan = shorter
            best = min(best, plan, key=lambda p: (len(p.rest.ranges), not p.closed))
            if best.closed or (not best.rest.ranges and self.method == "auto"):
                break
        return best

    def _limited(self, work: Callable[[], T]) -> T | None:
        """No one attempt may use up the time of the others."""
        try:
            with (
                suppress(*DEAD_ENDS, RecursionError),
                deadline(0.6 * (self._end - time.monotonic())),
            ):
                return work()
        except TimeUp:
            self.timed_out = True
        return None

    def _starts(self) -> Iterator[Plan]:
        starts = [self.unsolved]
        if polar := self._limited(lambda: polar_form(self.unsolved.rest, self.names)):
            # Normal variables come one at a time, unless Box-Muller gives two at once.
            is_late = polar.is_normal and (len(polar.outputs) > 2 or self.method == "inverse")
            starts.insert(is_late, replace(self.unsolved, marginals=(polar.new,), polar=polar))
        for start in starts:
            for order in map(dict, permutations(start.rest.ranges.items())):
                if is_nested(order):
                    yield replace(start, marginals=(replace(start.rest, ranges=order),))

    def _peeled(self, plan: Plan) -> Plan | None:
        """The plan with its last open variable integrated out, if that can be done."""
        *earlier, (x, ends) = plan.rest.ranges.items()
        ranges, assumed = dict(earlier), (*plan.rest.assumed, *plan.conditions)
        whole = replace(plan.rest, assumed=assumed)
        free, own = self._limited(lambda: separated(whole, x)) or (sp.S.One, whole.formula)
        given = _needed(sp.Tuple(own, *ends), ranges)
        density = Density(
            own, x, *ends, _relevant(sp.Tuple(own, *ends), (*assumed, *limits(given)))
        )
        stage = self._stage(Stage(density, plan.column(x), tuple(given)))
        if given and not stage.forms:
            return None
        left = free * stage.mass if stage.solved else free
        left = self._limited(lambda: merged(left)) or left
        marginal = JointDensity(left, ranges, plan.rest.assumed)
        plan = replace(plan, marginals=(marginal, *plan.marginals), stages=(stage, *plan.stages))
        points = self.unsolved.rest.ordinary_points(*plan.conditions)
        return plan if any(map(plan.holds_at, points)) else None

    def _stage(self, bare: Stage) -> Stage:
        def solve() -> Stage:
            solved = solve_cases(bare.density, self.u[bare.column])
            if solved.quantile is None:
                return replace(bare, solved=solved)
            forms = Forms(solved, self.v[bare.column], (*bare.density.assumed, *solved.conditions))
            return replace(bare, solved=solved, forms=forms if forms.quantile else None)

        if bare.density not in self._stages:
            self._stages[bare.density] = self._limited(solve) or bare
        return self._stages[bare.density]


def _needed(formulas: sp.Tuple, ranges: Ranges) -> Ranges:
    """The ranges of the variables in the formulas, and of those that their bounds use."""
    needed = formulas.free_symbols
    for x, ends in reversed(list(ranges.items())):
        if x in needed:
            needed |= sp.Tuple(*ends).free_symbols
    return {x: ends for x, ends in ranges.items() if x in needed}


def _relevant(formulas: sp.Tuple, conditions: tuple[sp.Basic, ...]) -> tuple[sp.Basic, ...]:
    """The conditions that bear on the formulas, directly or through one another."""
    names = formulas.free_symbols
    for condition in conditions * 3:
        if condition.free_symbols & names:
            names |= condition.free_symbols
    return tuple(condition for condition in conditions if condition.free_symbols & names)
