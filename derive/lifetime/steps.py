"""The steps that lead from the given function to a checked CDF."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from derive.explain.names import Names, between, equation, listed
from derive.lifetime.closed import Mixed
from derive.lifetime.given import Given
from derive.notation import Chain
from derive.region import Point
from derive.steps import Step, Verified, Words
from derive.symbolic.cases import Cases
from derive.symbolic.span import Span
from derive.symbolic.tidy import tidy
from samplers.atoms import WithAtoms

_ATOMS_SHOWN = 24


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
            reason = Words(reason, " It is assumed that ", listed(given.assumed), ".")
        line = sp.Tuple(equation(head, given.formula), between(given.lower, x, given.upper))
        return Step(f"State the {given.kind}", reason, (line,), notice=given.from_zero)

    def closed(self, solved: Cases) -> Iterator[Step]:
        """Up to the CDF and its atoms, for the main case."""
        solution: Any = solved.main.solution
        needs = Words(", provided that ", listed(solved.conditions)) if solved.conditions else ""
        if len(solved.cases) > 1 and solved.main.when is not sp.true:
            needs = Words(needs, ". The next steps take the case ", solved.main.when)
        yield self._check(Words(needs), [atom.place for atom in solution.atoms])
        if self.given.kind == "hazard":
            lines = self._by_stretch(solution, self._integral(), "cumulative")
            reason = "This is the cumulative hazard. Differentiating it gives the hazard back."
            yield Step("Integrate the hazard", reason, lines, solved.main.checks.integral)
            lines = self._by_stretch(solution, (self.F, 1 - self.S(self.x)), "cdf")
            yield self._survival(*lines)
        elif self.given.kind != "CDF":
            yield self._complement(*self._by_stretch(solution, (self.F, 1 - self.S(self.x)), "cdf"))
        if solution.atoms:
            yield self._atoms(tuple(self._closed_atoms(solution)), Words(), "checked numerically")

    def numeric(self, law: Any, point: Point) -> Iterator[Step]:
        """The same, from the law at one point of the parameters."""
        jumps = zip(law.places, law.masses, strict=True) if isinstance(law, WithAtoms) else ()
        atoms = [(_number(place), _number(mass)) for place, mass in jumps]
        values = [equation(name, sp.Float(value, 4)) for name, value in point.items()]
        at = Words(" at ", listed(values)) if values else Words()
        again = ". A sampler checks this again for its own values" if values else ""
        places = [] if values else [place for place, _ in atoms]
        yield self._check(Words(at, again), places, bool(atoms))
        if self.given.kind == "hazard":
            yield Step(
                "Integrate the hazard",
                "This is the cumulative hazard.",
                (Chain(*self._integral()),),
            )
            yield self._survival(equation(self.F, 1 - self.S(self.x)))
        elif self.given.kind != "CDF":
            yield self._complement(equation(self.F, 1 - self.S(self.x)))
        if atoms:
            lines = tuple(equation(self._chance(place), mass) for place, mass in atoms)
            more = f" These are the first of {len(lines)}." if lines[_ATOMS_SHOWN:] else ""
            yield self._atoms(lines[:_ATOMS_SHOWN], Words(at, more), "checked numerically")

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

    def _check(self, provided: Words, places: list[sp.Expr], jumps: bool = False) -> Step:
        given, x = self.given, self.x
        if given.kind == "hazard":
            facts = "It is real and nowhere negative, and its integral grows without bound"
            lines: tuple[sp.Basic, ...] = ()
        else:
            rises = given.kind == "CDF"
            head = self.F if rises else self.S(x)
            facts = "It is real and never " + (
                "decreases, and it runs from 0 to 1"
                if rises
                else "increases, and it runs from 1 to 0"
            )
            ends = (given.lower, sp.S(int(not rises))), (given.upper, sp.S(int(rises)))
            limits = [equation(sp.Limit(head, x, end), value) for end, value in ends]
            lines = () if places or jumps else (sp.Tuple(*limits),)
        title = f"Check that it is a {given.kind}"
        return Step(title, Words(facts, provided, "."), lines, "checked numerically")

    def _integral(self) -> tuple[sp.Expr, sp.Expr]:
        s = self.names.s
        return self.H(self.x), sp.Integral(self.h(s), (s, self.given.lower, self.x))

    def _by_stretch(
        self, solution: Mixed, sides: tuple[sp.Expr, ...], part: str
    ) -> tuple[sp.Basic, ...]:
        lines = [Chain(*sides, getattr(stretch, part)) for stretch in solution.stretches]
        ranges = [between(s.span.start, self.x, s.span.end) for s in solution.stretches]
        return tuple(map(sp.Tuple, lines, ranges) if lines[1:] else lines)

    def _survival(self, *lines: sp.Basic) -> Step:
        x = self.x
        slope = equation(self.h(x), -sp.Derivative(sp.log(self.S(x)), x))
        reason = Words("A hazard is defined by ", slope, ", and the survival function starts at 1.")
        survival = equation(self.S(x), sp.exp(-self.H(x)))
        return Step("Find the survival function and the CDF", reason, (survival, *lines), "proved")

    def _complement(self, *lines: sp.Basic) -> Step:
        reason = "The CDF is the probability that the survival function leaves."
        return Step("Take the complement", reason, lines, "proved")

    def _closed_atoms(self, solution: Mixed) -> Iterator[sp.Basic]:
        levels = Span(solution.u, sp.S.Zero, sp.S.One, solution.witness.branch())
        for place, below, above in solution.atoms:
            mass = equation(self._chance(place), tidy(above - below, levels))
            yield sp.Tuple(mass, between(below, solution.u, above))

    def _chance(self, place: sp.Expr) -> sp.Expr:
        return self.P(equation(self.names.X, place))

    def _atoms(self, lines: tuple[sp.Basic, ...], at: Words, verified: Verified) -> Step:
        reason = Words(
            "The CDF is 0 below the support and 1 above it. Where it jumps, one point has the whole",
            *(" jump as its probability, and is drawn for every ", self.names.u, " that the jump"),
            *(" passes over. The atoms are as follows", at, "." * (not at.endswith("."))),
        )
        return Step("Find the atoms: the CDF jumps", reason, lines, verified, notice=True)


def _number(value: float) -> sp.Expr:
    return sp.Integer(value) if value == round(value) else sp.Float(value, 12)
