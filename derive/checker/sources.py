"""Starting a law from the formula that gives it: its constant, its support, and its validity."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from derive.checker.calculus import Area, divergence, exact, floats, recognised
from derive.checker.claims import Equation, Side
from derive.checker.findings import UNIT_MASS, Counterexample, Finding
from derive.checker.laws import LEVEL, Law, Settings, Support, Survey, settings_for
from derive.checker.names import (
    Name,
    Role,
    arguments,
    is_signature,
    looks_constant,
    same_letter,
    stem,
)
from derive.checker.scope import SIGN, Scope, Topic
from derive.checker.slips import Repair, repair
from derive.checker.support import Ends, Hints, likely_supports, stated_ends, without_zero_pieces
from derive.checker.trial import Trial
from derive.deadline import TimeUp, deadline
from derive.errors import Error
from derive.render import plain

_STEP = 1e-6


@dataclass
class Opening:
    """An equation that gives a law, with the equations that come after it."""

    equation: Equation
    side: Side
    role: Role
    ahead: Sequence[Equation]
    scope: Scope
    mentions: Sequence[Any]
    conditions: list[sp.Basic]  # all that may bear on it
    stated: Ends  # by the user, or by a joint density

    @property
    def x(self) -> Any:
        return arguments(self.equation.head)[0]

    def open(self) -> tuple[Topic | None, list[Finding]]:
        """The law, if there is one, and what there is to say about the line."""
        constant = self._look_ahead()
        formula, inner = self._density(), (None, None)
        if self.side.value.has(sp.Piecewise):
            formula, inner = without_zero_pieces(formula, self.x)
        around = [stated_ends(self._settled(c), self.x) for c in self._condition_groups()]
        sources = [self.stated, inner, *around]
        stated = tuple(next((s[i] for s in sources if s[i] is not None), None) for i in (0, 1))
        firm = any(end is not None for s in sources[:3] for end in s)
        if constant:
            formula = self._solve_for(constant, formula, stated)
        law, is_sure = self._law(formula, stated, firm)
        if law is None:
            advice = "State it, or give --support."
            return None, [self.side.finding("undecided", f"The support is unclear. {advice}")]
        topic = Topic(law, self.side, self.role, {Name.of(self.equation.head).family}, constant)
        lower, upper = map(plain, law.support)
        findings = []
        if None in stated and law.support != _filled(stated) or stated == (None, None):
            message = f"The support is taken to be ({lower}, {upper}), from the other formulas."
            findings.append(self.side.finding("note", message))
        if law.is_valid and law.mass == 1:
            return topic, [*findings, self.side.finding("verified", UNIT_MASS)]
        if law.is_valid and self._is_kernel(formula):
            return topic, [*findings, self.side.finding("verified", "This has a finite mass.")]
        message, counterexample = _fault(law, self.role)
        if not is_sure or counterexample is None:
            doubt = f"No support was found on which this is a {self.role}. Give --support."
            return None, [self.side.finding("undecided", doubt)]
        mended = self._mend(law)
        error = self.side.error(message, counterexample, self.equation.head, mended)
        if mended:
            topic.law = replace(law, formula=self._density(mended.formula), closed={})
        self.believed = law.integral(formula, law.support[0], self.x)
        return topic if topic.law.is_valid else None, [*findings, error]

    believed: sp.Expr | None = None  # the CDF that a wrong formula or constant leads to

    def _condition_groups(self) -> list[list[sp.Basic]]:
        """Those on the row and in the prose, nearest first, less the two sides of a split."""
        everywhere = {
            c for e in (self.equation, *self.ahead) for c in e.conditions if c.is_Relational
        }
        flipped = {(c.gts, c.lts) for c in everywhere if c.rel_op not in ("==", "!=")}
        after = self.equation.after
        is_split = any(
            c.has(self.x) and (getattr(c, "lts", 0), getattr(c, "gts", 0)) in flipped for c in after
        )
        is_split &= not any(e.sides[-1].value in (0, 1) for e in self.ahead[:3])
        before = self.equation.before[::-1]
        return [self.equation.guard, *([before] if is_split else [after, before])]

    def _settled(self, conditions: Sequence[sp.Basic]) -> list[sp.Basic]:
        """The conditions with X written as x, and with defined names replaced."""
        settled = []
        for condition in conditions:
            own = {s: self.x for s in condition.free_symbols if self._is_x(s)}
            sides = [self.scope.attempt(s.xreplace(own), keep=self._kept) for s in condition.args]
            if condition.is_Relational and None not in sides:
                settled.append(condition.func(*sides, evaluate=False))
        return [
            c for c in settled if not any(map(self.scope.is_uniform, c.free_symbols - {self.x}))
        ]

    def _is_x(self, name: sp.Symbol) -> bool:
        return same_letter(name, self.x) and name not in self.side.value.free_symbols - {self.x}

    @cached_property
    def _kept(self) -> set[sp.Symbol]:
        return self.equation.head.free_symbols & self.scope.variables() | {self.x}

    def _density(self, written: sp.Expr | None = None) -> sp.Expr:
        x = self.x
        value = self.scope.expand(self.side.value if written is None else written, keep=self._kept)
        if self.role == "density":
            return value
        if self.role == "hazard":
            return value * sp.exp(-_accumulated(value, x))
        slope = sp.exp(-value).diff(x) if self.role == "cumulative hazard" else value.diff(x)
        slope = slope.replace(sp.DiracDelta, lambda *_: sp.S.Zero)
        return slope if self.role == "CDF" else -slope

    def _look_ahead(self) -> sp.Symbol | None:
        """Define the names that the page explains later. Return the constant that it solves for."""
        constant = None
        for equation in self.ahead:
            head, value = equation.head, equation.sides[-1].value
            names = sp.Tuple(self.side.value, *self.equation.conditions).free_symbols - {self.x}
            if (
                head not in names
                or head in self.scope.definitions
                or not isinstance(value, sp.Expr)
            ):
                continue
            others = value.free_symbols - names - {self.x}
            if any(map(self.scope.is_uniform, others | {head})) or value.has(head):
                continue
            if value.has(self.x) or (others and not looks_constant(head)):
                if head in self.side.value.free_symbols:
                    self.scope.define(head, equation.sides[1])
            elif constant is None or looks_constant(head) and not looks_constant(constant):
                constant = head
        return constant

    def _solve_for(self, constant: sp.Symbol, formula: sp.Expr, stated: Any) -> sp.Expr:
        """Define the constant by its true value, unless it is a parameter with an example value."""
        if self._law(formula, stated, True, strict=True)[0]:
            return formula
        sides = [side for eq in self.ahead if eq.head == constant for side in eq.sides[1:]]
        values = [(side, self.scope.attempt(side.value)) for side in sides]
        values = [(s, v) for s, v in values if v is not None and not v.has(self.x, constant)]
        for side, value in reversed(values):
            ends = tuple(end if end is None else end.subs(constant, value) for end in stated)
            if self._law(formula.subs(constant, value), ends, True, strict=True)[0]:
                self.scope.define(constant, side, value)
                return formula.subs(constant, value)
        shape, factor = formula.subs(constant, 1), sp.piecewise_fold(formula).diff(constant)
        law, _ = self._law(shape, stated, True)
        if not values or law is None or sp.Tuple(*law.support).has(constant):
            return formula
        side, value = values[-1]
        self.believed = law.integral(formula.subs(constant, value), law.support[0], self.x)
        if formula.has(1 / constant):
            true = law.integral(shape, *law.support)
        elif not factor.has(constant):
            rest = law.integral(formula.subs(constant, 0), *law.support)
            true = (1 - rest) / law.integral(factor, *law.support)
        else:
            true = value
        self.scope.define(constant, side, recognised(true))
        return formula.subs(constant, recognised(true))

    def _law(
        self, formula: sp.Expr, stated: Any, firm: bool, strict: bool = False
    ) -> tuple[Law | None, bool]:
        """The law on the likeliest support, and whether a fault there is surely the page's."""
        stated = tuple(e if e is None else self.scope.expand(e, keep=self._kept) for e in stated)
        names = sp.Tuple(formula, *(e for e in stated if e is not None)).free_symbols - {self.x}
        conditions = [c for c in self._settled(self.conditions) if c.free_symbols <= names]
        settings = settings_for(names, conditions)
        as_stated = Law(formula, self.x, _filled(stated), conditions)
        if None not in stated or (firm and as_stated.is_valid and stated != (None, None)):
            if as_stated.is_valid and as_stated.mass == 1 or None not in stated:
                return (None if strict and not _is_one(as_stated) else as_stated), True
            hinted = self._hints(settings)
            if not any(hinted.values + hinted.lowers + hinted.uppers):
                return (None if strict else as_stated), True
        ranked = likely_supports(formula, self.x, stated, self._hints(settings), settings)
        laws = [
            (replace(as_stated, support=support, closed={}), score) for support, score in ranked
        ]
        best = ranked[0][1] if ranked else 0
        few = {name: column[::3] for name, column in settings.items()}
        for law, score in laws:
            if (score or best < 4) and Survey.of(formula, self.x, law.support, few).is_one.any():
                if law.mass == 1:
                    return law, True
        if strict or not laws:
            return None, False
        if stated != (None, None) and as_stated.is_valid:
            return as_stated, firm or dict(ranked).get(as_stated.support, 0) >= best
        return laws[0][0], best >= (4 if stated == (None, None) else 2)

    def _hints(self, settings: Settings) -> Hints:
        hints = Hints()
        for mention in self.mentions:
            if isinstance(mention, sp.Interval) and (mention.start, mention.end) != (0, 1):
                hints.lowers.append(mention.start)
                hints.uppers.append(mention.end)
            elif isinstance(mention, sp.Expr) and mention.is_number and mention not in (0, 1):
                hints.values.append(mention)
        for equation in (self.equation, *self.ahead):
            ends = [stated_ends(self._settled(equation.conditions), self.x)]
            for integral in equation.whole.atoms(sp.Integral):
                limits = integral.limits[-1][1:]
                if len(limits) == 2 and not any(e.has(self.x) and e != self.x for e in limits):
                    ends.append(tuple(None if self._is_limit(e) else e for e in limits))
            hints.lowers += [lower for lower, _ in ends if lower is not None]
            hints.uppers += [upper for _, upper in ends if upper is not None]
        for role, value in self._later_formulas():
            if value.free_symbols <= {*settings, self.x, LEVEL}:
                (hints.quantiles if role == "quantile" else hints.cdfs).append(value)
        return hints

    def _is_limit(self, end: Any) -> bool:
        return end.is_Symbol and self._is_x(end)

    def _later_formulas(self) -> Iterator[tuple[Role, sp.Expr]]:
        """The closed CDFs and the quantiles or samplers that the page goes on to state."""
        for equation in (self.equation, *self.ahead):
            head = equation.head
            role = self.scope.role(head) if is_signature(head) else None
            value = self.scope.attempt(equation.sides[-1].value, keep=self._kept)
            if value is None or value.has(sp.Integral, SIGN):
                continue
            if role in ("CDF", "survival function"):
                value = value.subs(arguments(head)[0], self.x)
                yield "CDF", value if role == "CDF" else 1 - value
            elif self.scope.is_uniform(head) if head.is_Symbol else False:
                yield from [("CDF", value)] * value.has(self.x)
            elif role == "quantile" or (head.is_Symbol and self._is_x(head)):
                levels = (
                    value.free_symbols
                    - self.side.value.free_symbols
                    - self.equation.head.free_symbols
                )
                levels = {s for s in levels if self.scope.is_uniform(s)} or levels
                levels = (
                    {
                        s
                        for s in levels
                        if not any(e.head == s and not e.whole.has(self.x) for e in self.ahead)
                        and stem(s) not in "zne"
                    }
                    if len(levels) == 1
                    else levels
                )
                if len(levels) == 1 and not value.has(self.x):
                    yield "quantile", value.subs(levels.pop(), LEVEL)

    def _is_kernel(self, formula: sp.Expr) -> bool:
        """Whether the page does not claim that the mass is 1, or goes on to work it out."""
        if self.role != "density":
            return False
        if self.side.relation == "propto" or Name.of(self.equation.head).subscript == "tilde":
            return True
        if any(e.whole.has(self.equation.head) and sp.S.One in e.whole for e in self.ahead):
            return False
        for equation in self.ahead:
            head = equation.head
            if is_signature(head) and self.scope.role(head) == "density":
                return True
            totals = [i for i in equation.whole.atoms(sp.Integral) if len(i.limits[-1]) == 3]
            if any(not any(map(self._is_x, total.free_symbols)) for total in totals):
                if sp.S.One not in equation.whole and not is_signature(head):
                    return True
        later = sp.Tuple(*(value for _, value in self._later_formulas()))
        factors = {factor.as_base_exp()[0] for factor in sp.Mul.make_args(formula)}
        loose = (
            s for s in formula.free_symbols & factors if looks_constant(s) and not later.has(s)
        )
        return any(formula.count(name) == 1 for name in loose)

    def _mend(self, law: Law) -> Repair | None:
        """The small edit after which it has mass 1, and if possible agrees with a later line."""
        later = [
            (role, value) for role, value in self._later_formulas() if value != self.side.value
        ]
        names = law.parameters.union(*(value.free_symbols for _, value in later)) - {LEVEL, self.x}
        settings = {n: c[:3] for n, c in settings_for(names, law.conditions).items()}

        def is_one(written: sp.Expr) -> bool:
            survey = Survey.of(self._density(written), self.x, law.support, settings)
            return bool(survey.is_one.all()) and _is_one(
                replace(law, formula=self._density(written))
            )

        scaled = []
        if law.is_valid and self.role == "density" and (mass := recognised(law.mass)).is_number:
            scaled = [(self.side.value / mass, f"a factor of {plain(1 / mass)} is missing")]
        for role, value in later[::-1][:2]:
            x, slope = _slopes(role, value, law, settings)
            trial = Trial({**settings, self.x: x, LEVEL: slope}, len(x), tolerance=1e-4)

            def fits(written: sp.Expr, trial: Trial = trial) -> bool:
                return trial.agrees(LEVEL, self._density(written)) and is_one(written)

            if not trial.agrees(LEVEL, law.formula) and (
                found := repair(self.side.value, fits, names, scaled, twice=not law.is_valid)
            ):
                return found
        return repair(self.side.value, is_one, names, scaled)


def _is_one(law: Law) -> bool:
    return bool(law.survey.is_one.any()) and law.mass == 1


def _filled(ends: Any) -> Support:
    return -sp.oo if ends[0] is None else ends[0], sp.oo if ends[1] is None else ends[1]


def _accumulated(hazard: sp.Expr, x: sp.Symbol) -> sp.Expr:
    t = sp.Symbol("_s", real=True)
    area = Area(hazard.subs(x, t), (t, 0, x))
    with suppress(TimeUp, Error), deadline(2):
        positive = {name: sp.Dummy(positive=True) for name in area.free_symbols}
        closed = sp.integrate(area.function.xreplace(positive), (t, 0, positive[x]), conds="none")
        closed = closed.xreplace({dummy: name for name, dummy in positive.items()})
        if Trial({}).covering(area).agrees(area, closed):
            return closed
    return area


def _slopes(role: Role, value: sp.Expr, law: Law, settings: Settings) -> tuple[Any, Any]:
    """Some points, and the density there that a CDF or a quantile implies."""
    rows = max(map(len, settings.values()), default=1)
    at = np.tile([0.13, 0.41, 0.77], (rows, 1))
    name = LEVEL if role == "quantile" else law.variable
    if role != "quantile":
        at = Survey.of(sp.S.Zero, name, law.support, settings).grid[:, [1400, 1490, 1570]]
    below, here, above = (floats(value, {**settings, name: at + h}) for h in (-_STEP, 0, _STEP))
    with np.errstate(all="ignore"):
        slope = np.broadcast_to((above - below) / (2 * _STEP), at.shape)
        return (
            (np.broadcast_to(here, at.shape), 1 / abs(slope)) if role == "quantile" else (at, slope)
        )


def _fault(law: Law, role: Role) -> tuple[str, Counterexample | None]:
    """Why the formula gives no law, with numbers that were confirmed at high precision."""
    x, (lower, upper) = law.variable, map(plain, law.support)
    subject = "The density" if role == "density" else f"The density of this {role}"
    row = int(law.survey.valid.argmax())
    at = {name: float(column[row, 0]) for name, column in law.survey.settings.items()}
    if law.is_valid:
        mass = exact(law.mass, at)
        found = Counterexample.of(at, mass, 1, "the mass") if abs(mass - 1) > 1e-6 else None
        return f"{subject} does not integrate to 1 over ({lower}, {upper}).", found
    grid = law.survey.grid[row, 1000:2000:25]
    for place in grid[~(np.broadcast_to(floats(law.formula, {**at, x: grid}), grid.shape) >= 0)][
        :3
    ]:
        height = exact(law.formula, {**at, x: place})
        if height.imag or height.real < 0:
            found = Counterexample.of(
                {**at, x: place}, height, "real and at least 0", "the density"
            )
            return (
                f"{subject} is {'not real' if height.imag else 'negative'} on its support.",
                found,
            )
    if found := divergence(law.formula, x, [exact(end, at) for end in law.support], at):
        end, at = law.support[found[0]], {**at, x: found[1]}
        bound = f"far below 1/{'|x|' if end.is_infinite else 'the distance to the end'}"
        proof = Counterexample.of(at, exact(law.formula, at), bound, "the density")
        return f"{subject} is not integrable: its mass near {plain(end)} is infinite.", proof
    return "", None
