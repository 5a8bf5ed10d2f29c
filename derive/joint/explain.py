"""The steps for a joint density: change variables, integrate out, then invert one at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from derive.equality import Ranges
from derive.explain import inverse
from derive.explain.names import Names, between, equation, listed, paired
from derive.joint.density import JointDensity
from derive.joint.factors import merged
from derive.joint.law import Staged
from derive.joint.plan import Plan, Stage
from derive.joint.polar import Polar
from derive.notation import Chain, Given, symbol
from derive.steps import Step, Verified, Words

_CHECKED: Verified = "checked numerically"
_SOUND = "is real and nowhere negative on the support, and its integral is finite"


@dataclass(frozen=True)
class Explanation:
    given: JointDensity
    scale: sp.Expr  # the factor of the formula that the plan leaves out
    plan: Plan
    names: Names
    u: tuple[sp.Symbol, ...]
    law: Staged | None  # if there are no parameters
    table_tolerance: float

    def steps(self, why_numeric: str) -> Iterator[Step]:
        yield self._understood()
        yield self._is_density()
        if self.plan.polar:
            yield self._polar(self.plan.polar)
        for number in reversed(range(len(self.plan.stages))):
            if self.plan.marginals[number].ranges:
                yield self._integrated_out(number)
        yield self._normalisation()
        if self.plan.rest.ranges:
            yield self._table(why_numeric)
        for stage in self.plan.stages:
            yield from self._inversion(stage)
        yield self._sampler()

    @cached_property
    def _capitals(self) -> dict[sp.Symbol, sp.Symbol]:
        """The random variable that each variable and each uniform stands for."""
        variables = dict.fromkeys([*self.plan.variables, *self.plan.marginals[-1].ranges, *self.u])
        taken = {*variables, *self.given.parameters}
        # A capital rho would be read as P.
        capitals = {x: symbol(x.name.replace("rho", "r").capitalize()) for x in variables}
        counts = Counter([*taken, *capitals.values()])
        return {
            x: X if counts[X] == 1 else self.names.symbol(f"{X}_0") for x, X in capitals.items()
        }

    @cached_property
    def _mass(self) -> sp.Expr:
        return merged(self.scale * self.plan.mass)

    def _head(self, ranges: Ranges) -> sp.Expr:
        """f(x, y), or g(x, y) while the formula is not normalised."""
        return (self.names.f if self._mass == 1 else self.names.g)(*ranges)

    def _marginal(self, number: int) -> sp.Basic:
        marginal = self.plan.marginals[number]
        left_out = (stage.mass for stage in self.plan.stages[number:] if not stage.solved)
        return merged(self.scale * marginal.formula) * sp.Mul(*left_out)

    def _understood(self) -> Step:
        reason = Words("This is the formula as it was understood.")
        if not all(end.is_infinite for ends in self.given.ranges.values() for end in ends):
            reason = Words(reason, " It is zero outside these ranges.")
        if self.given.assumed:
            reason = Words(reason, " It is assumed that ", listed(paired(self.given.assumed)), ".")
        lines = (
            equation(self._head(self.given.ranges), self.given.formula),
            _within(self.given.ranges),
        )
        return Step("State the density", reason, lines)

    def _is_density(self) -> Step:
        title = "Check that it is a density"
        if self.law is None and not self.plan.closed:
            return Step(title, f"A sampler checks, at its own values, that the formula {_SOUND}.")
        found = paired(self.plan.found)
        needs = Words(", provided that ", listed(found)) if found else ""
        return Step(title, Words("The formula ", _SOUND, needs, "."), (), _CHECKED)

    def _polar(self, polar: Polar) -> Step:
        is_round, is_flat = polar.stretch == sp.eye(len(polar.outputs)), len(polar.outputs) == 2
        shapes = [["ellipsoids", "spheres"], ["ellipses", "circles"]][is_flat][is_round]
        reason = Words(
            *("In ", listed(polar.outputs), f" the formula is constant on {shapes} about one "),
            "centre, and so is the edge of the support. ",
            "" if is_round else "A Cholesky factor makes them round. ",
            *("The Jacobian is ", polar.jacobian, ", which multiplies the density."),
        )
        lines = (
            sp.Tuple(*(equation(x, value) for x, value in polar.outputs.items())),
            equation(self._head(polar.new.ranges), self._marginal(len(self.plan.stages))),
            _within(polar.new.ranges),
        )
        return Step(
            f"Go to {'polar' if is_flat else 'spherical'} coordinates", reason, lines, _CHECKED
        )

    def _integrated_out(self, number: int) -> Step:
        stage = self.plan.stages[number]
        marginal, joint = self.plan.marginals[number : number + 2]
        x, others = stage.variable, listed(marginal.ranges)
        integral = sp.Integral(self._head(joint.ranges), (x, *joint.ranges[x]))
        lines = (Chain(self._head(marginal.ranges), integral, self._marginal(number)),)
        if not stage.given:
            factor = Words(" but for the factor ", stage.density.formula)
            reason = Words(
                *("The formula is free of ", x, factor if stage.density.formula != 1 else ""),
                *(", and no bound ties ", x, " to ", others, ". So it is independent, and can be"),
                " drawn by itself. Integrate it out.",
            )
            return Step(Words("Separate ", x), reason, lines, _CHECKED)
        reason = Words(
            *("Hold ", others, " fixed and integrate over ", x, ". This leaves the marginal "),
            *("density of ", others, ".", _substitutions(stage, self.names)),
        )
        return Step(Words("Integrate out ", x), reason, lines, _CHECKED)

    def _normalisation(self) -> Step:
        first = self.plan.marginals[0 if self.plan.rest.ranges else 1].ranges
        total = sp.Integral(self._head(first), *((x, *first[x]) for x in reversed(list(first))))
        if self._mass == 1:
            line = equation(total, sp.S.One)
            return Step("Check the total mass", "The mass is 1, as it must be.", (line,), _CHECKED)
        names, variables = self.names, self.given.ranges
        value = None if self._mass.has(sp.Integral) else self._mass
        if value is None and self.law:
            value = self.scale * sp.exp(sp.Float(float(self.law.log_mass), 20)).evalf(6)
        scaled = equation(names.f(*variables), names.g(*variables) / names.M)
        reason = Words("The formula is divided by its mass, ", names.M, ".")
        if value is None:
            return Step("Normalise", reason, (equation(names.M, total), scaled))
        is_one = self._mass.has(sp.Integral) and value == sp.Float(1, 6)
        title = "Normalise" if is_one else "Normalise: the mass is not 1"
        return Step(title, reason, (Chain(names.M, total, value), scaled), _CHECKED, not is_one)

    def _table(self, why: str) -> Step:
        reason = Words(
            *(why, " So the density of ", listed(self.plan.rest.ranges), " is fitted by"),
            " polynomials on boxes that follow its edges and ridges. These integrate exactly to",
            " the marginal and the conditional CDFs, which are inverted by root-finding.",
        )
        table = self.law.table if self.law else None
        title = "Turn to numeric inversion"
        if table is None:
            return Step(title, Words(reason, " A sampler measures its own error, and states it."))
        is_short = table.error > self.table_tolerance
        reason = Words(
            *(reason, f" With {table.size} boxes, the probability of any event is off by at most"),
            f" about {table.error:.0e}.",
            f" That misses the tolerance of {self.table_tolerance:g}, so a sampler is refused."
            * is_short,
        )
        return Step(title, reason, (), _CHECKED, notice=is_short)

    def _names(self, x: sp.Symbol, given: tuple[sp.Symbol, ...]) -> Names:
        """The letters for one variable, whose functions say what they are given."""

        def conditional(function: Callable[..., sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
            return lambda at: function(at, *[Given(*given)] * bool(given))

        names = copy(self.names)
        names.x, names.u = x, self.u[self.plan.column(x)]
        names.f, names.F, names.Q = map(conditional, (names.f, names.F, names.Q))
        return names

    def _inversion(self, stage: Stage) -> Iterator[Step]:
        x, names = stage.variable, self._names(stage.variable, stage.given)
        title, how = Words("The CDF of ", x), Words("Normalise the factor in ", x)
        if stage.given:
            title = Words(title, " given ", listed(stage.given))
            how = Words("Divide the density by its integral over ", x)
        density = equation(names.f(x), merged(stage.density.formula / stage.mass))
        integral = sp.Integral(names.f(names.s), (names.s, stage.density.lower, x))
        if stage.solved is None:
            reason = Words(how, ". No closed form was found for its integral, so that is done by")
            reason = Words(reason, " quadrature, and inverted by root-finding.")
            yield Step(title, reason, (density, equation(names.F(x), integral)))
            return
        *others, main = stage.solved.cases
        reason = Words(
            *(how, ", and integrate from the lower end."),
            "" if stage.given else _substitutions(stage, names),
            Words(" Take the case ", main.when, ".") if others and main.when != sp.true else "",
            "" if stage.forms else " No rule inverts the result, so root-finding does.",
        )
        lines = density, Chain(names.F(x), integral, main.solution.cdf)
        yield Step(title, reason, lines, main.checks.integral)
        if stage.forms and main.solution.cdf.diff(x).has(x):  # a straight line needs no working
            first, *later = inverse.inversion(main, names)
            if len(later) > 1:
                first, later = (
                    replace(first, reason=Words(first.reason, " The others go alike.")),
                    [],
                )
            yield from (first, *later)
        yield from (inverse.other_case(case, names) for case in others[::-1])

    def _sampler(self) -> Step:
        order = list(self.law.table.order if self.law and self.law.table else self.plan.rest.ranges)
        drawn = {x: self._root(x, tuple(order[:place])) for place, x in enumerate(order)}
        for stage in self.plan.stages:
            closed = stage.forms.solved.quantile if stage.forms else None
            drawn[stage.variable] = self._root(stage.variable, ()) if closed is None else closed
        drawn |= self.plan.polar.outputs if self.plan.polar else {}
        with sp.evaluate(False):
            lines = tuple(equation(*pair).xreplace(self._capitals) for pair in drawn.items())
        reason = Words(
            *("Take ", listed(self._capitals[u] for u in self.u), " independent and uniform on"),
            " (0, 1), and compute these in turn.",
            " This is the Box-Muller method." * self.plan.is_box_muller,
        )
        is_checked = self.law or self.plan.closed
        return Step("The sampler", reason, lines, _CHECKED if is_checked else "given")

    def _root(self, x: sp.Symbol, given: tuple[sp.Symbol, ...]) -> sp.Expr:
        names = self._names(x, given)
        return names.Q(names.u)


def _within(ranges: Ranges) -> sp.Tuple:
    return sp.Tuple(*(between(lower, x, upper) for x, (lower, upper) in ranges.items()))


def _substitutions(stage: Stage, names: Names) -> Words:
    pieces = stage.solved.main.solution.pieces if stage.solved else ()
    found = {p.inner: p.chain.kernel.name for p in pieces if p.inner != stage.variable}
    sentences = [(" With ", equation(names.t, t), f", what is left is {found[t]}.") for t in found]
    return Words(*(part for sentence in sentences for part in sentence))
