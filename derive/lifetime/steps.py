"""The steps that lead from the given function to a checked CDF."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp

from derive.explain.names import Names, between, equation, listed, paired
from derive.explain.numeric import at_values
from derive.lifetime.closed import Stretch
from derive.lifetime.faults import backwards
from derive.lifetime.given import Given
from derive.notation import Chain
from derive.region import Point
from derive.steps import Step, Verified, Words
from derive.symbolic.cases import Cases
from derive.symbolic.span import Span
from derive.symbolic.tidy import tidy
from samplers.atoms import WithAtoms

_ATOMS_SHOWN = 24
_AGAIN = ". A sampler checks this again for its own values"


class Narrator:
    def __init__(self, given: Given, names: Names) -> None:
        self.given, self.names, self.x = given, names, given.variable
        self.F = names.F(self.x)
        self.S, self.h, self.H, self.P = (
            sp.Function(names.symbol(*wanted).name)
            for wanted in (("S", "R"), ("h", "r"), ("H", "Lambda"), ("P", "Pr"))
        )

    def statement(self) -> Step:
        given, x = self.given, self.x
        head = {"CDF": self.names.F, "hazard": self.h}.get(given.kind, self.S)(x)
        reason = Words("This is the formula as it was understood.")
        if given.from_zero:
            reason = Words(
                reason,
                " No lower end was given, so time is taken to start at 0.",
                " Give a support if it starts elsewhere.",
            )
        if given.assumed:
            reason = Words(reason, " It is assumed that ", listed(paired(given.assumed)), ".")
        line = sp.Tuple(equation(head, given.formula), between(given.lower, x, given.upper))
        return Step(f"State the {given.kind}", reason, (line,), notice=given.from_zero)

    def closed(self, solved: Cases) -> Iterator[Step]:
        """Up to the CDF and its atoms, for the main case."""
        solution: Any = solved.main.solution
        needs = [", provided that ", listed(paired(solved.conditions))] if solved.conditions else []
        if len(solved.cases) > 1 and solved.main.when is not sp.true:
            needs += [". The next steps take the case ", solved.main.when]
        if solved.quantile is None and self.given.parameters:
            needs.append(_AGAIN)
        yield self._check(Words(*needs), bool(solution.atoms))
        yield from self._to_cdf(solution.stretches, solved.main.checks.integral)
        levels = Span(solution.u, sp.S.Zero, sp.S.One, solution.witness.branch())
        lines = [
            sp.Tuple(
                self._mass(place, tidy(top - bottom, levels)), between(bottom, solution.u, top)
            )
            for place, bottom, top in solution.atoms
        ]
        yield from self._atoms(lines, Words())

    def numeric(self, law: Any, point: Point) -> Iterator[Step]:
        """The same, from the law at one point of the parameters. It is None if that fell short."""
        jumps = zip(law.places, law.masses, strict=True) if isinstance(law, WithAtoms) else ()
        lines = [self._mass(_number(place), _number(mass)) for place, mass in jumps]
        at = at_values(point)
        if law:
            yield self._check(Words(at, _AGAIN if point else ""), bool(lines))
        else:
            reason = Words("Quadrature fell short", at, ". A sampler checks its own values.")
            yield Step(f"Check that it is a {self.given.kind}", reason, notice=True)
        yield from self._to_cdf((), "given")
        yield from self._atoms(lines, at)

    def numeric_sampler(self, law: Any) -> Step:
        names = self.names
        if self.given.kind == "hazard":
            solved = equation(self.H(self.x), -sp.log(1 - names.u))
            how = Words("The hazard is integrated by quadrature, and ", solved)
        else:
            solved = equation(self.F, names.u)
            how = Words(
                "The slope is integrated from each end, so that both tails keep their digits, and"
                " the result is held against the formula. Then ",
                solved,
            )
        reason = Words(
            *(how, " is solved by root-finding. Large runs draw from a table of the roots."),
            f" The error measured is {law.error:.0e}." if law and law.error else "",
            *(" Here ", names.U, " is uniform on (0, 1)."),
        )
        line = equation(names.X, names.Q(names.U))
        return Step("The sampler", reason, (line,), "checked numerically" if law else "given")

    def _check(self, provided: Words, jumps: bool) -> Step:
        given, x = self.given, self.x
        facts, lines = "It is real and nowhere negative, and its integral grows without bound", []
        if given.kind != "hazard":
            head, first, last = (self.F, 0, 1) if given.kind == "CDF" else (self.S(x), 1, 0)
            facts = f"It is real, never {backwards(given)}, and runs from {first} to {last}"
            ends = () if jumps else ((given.lower, first), (given.upper, last))
            lines = [equation(sp.Limit(head, x, end), sp.S(value)) for end, value in ends]
        title = f"Check that it is a {given.kind}"
        return Step(title, Words(facts, provided, "."), tuple(lines), "checked numerically")

    def _to_cdf(self, stretches: Sequence[Stretch], integral: Verified) -> Iterator[Step]:
        x, s, S = self.x, self.names.s, self.S(self.x)
        cdf = self._by_stretch(stretches, (self.F, 1 - S), "cdf")
        if self.given.kind == "survival function":
            reason = "The CDF is the probability that the survival function leaves."
            yield Step("Take the complement", reason, cdf, "proved")
        elif self.given.kind == "hazard":
            sides = self.H(x), sp.Integral(self.h(s), (s, self.given.lower, x))
            lines = self._by_stretch(stretches, sides, "cumulative")
            back = " Differentiating it gives the hazard back." if stretches else ""
            yield Step(
                "Integrate the hazard", f"This is the cumulative hazard.{back}", lines, integral
            )
            reason = "A hazard is the rate at which the logarithm of the survival function falls."
            lines = (equation(S, sp.exp(-self.H(x))), *cdf)
            yield Step("Find the survival function and the CDF", reason, lines, "proved")

    def _by_stretch(
        self, stretches: Sequence[Stretch], sides: tuple[sp.Expr, ...], part: str
    ) -> tuple[sp.Basic, ...]:
        """The chain of equal sides, which ends in that part of each stretch, if there are any."""
        lines = [Chain(*sides, getattr(stretch, part)) for stretch in stretches] or [Chain(*sides)]
        ranges = [between(s.span.start, self.x, s.span.end) for s in stretches]
        return tuple(map(sp.Tuple, lines, ranges) if lines[1:] else lines)

    def _mass(self, place: sp.Expr, mass: sp.Expr) -> sp.Basic:
        return equation(self.P(equation(self.names.X, place)), mass)

    def _atoms(self, lines: list[sp.Basic], at: Words) -> Iterator[Step]:
        which = f"first of {len(lines)}" if lines[_ATOMS_SHOWN:] else "atoms"
        reason = Words(
            "The CDF is 0 below the support and 1 above it. Where it jumps, one point has the",
            *(" whole jump as its probability, and is drawn for every ", self.names.u),
            *(f" that the jump passes over. These are the {which}", at, "."),
        )
        if lines:
            shown = tuple(lines[:_ATOMS_SHOWN])
            yield Step("Find the atoms: the CDF jumps", reason, shown, "checked numerically", True)


def _number(value: float) -> sp.Expr:
    return sp.Integer(value) if value == round(value) else sp.Float(value, 12)
