"""Judging each link of a chain of equalities against the true law, where u = F(x)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from derive.checker.calculus import CENTRE, floats
from derive.checker.claims import Equation, Side
from derive.checker.draws import Single
from derive.checker.explain import Link, explain
from derive.checker.findings import EQUAL, Counterexample, Finding, inheriting
from derive.checker.heritage import Heritage, solves
from derive.checker.laws import LEVEL, Law
from derive.checker.names import (
    arguments,
    has_calculus,
    is_signature,
    is_substantial,
    looks_constant,
    stem,
)
from derive.checker.scope import SIGN, Scope, Topic
from derive.checker.trial import Trial
from derive.notation import Bracket
from derive.region import Mask
from derive.render import plain

_LEVEL_STEMS = {"p", "q", "r", "v", "y"}


@dataclass(frozen=True)
class Term:
    side: Side
    value: Any  # expanded
    is_quantile: bool = False  # written as F^-1(u), which is x
    is_wrong: bool = False


@dataclass
class Links:
    """The chains of one derivation, in order."""

    scope: Scope
    topic: Topic
    findings: list[Finding]
    heritage: Heritage = field(default_factory=Heritage)
    last: Link | None = None  # the latest line of the solving
    unsolved: sp.Expr | None = None  # the latest right equation that may have several roots
    doubted: list[tuple[Finding, Finding]] = field(default_factory=list)
    partial: dict[sp.Basic, list[tuple[Mask, Link | None]]] = field(default_factory=dict)

    @property
    def law(self) -> Law:
        return self.topic.law

    def judge(self, equation: Equation) -> bool:
        """Add a finding for each link. False if some link could not be decided."""
        terms = [term for side in equation.sides if (term := self._term(side))]
        skipped = [s for s in equation.sides if all(s is not t.side for t in terms)]
        is_decided = not any(is_substantial(side.value) for side in skipped)
        if not terms:
            return is_decided
        anchor = previous = terms[0]
        for term in terms[1:]:
            outcome = self._link(equation, anchor, previous, term)
            is_decided &= outcome is not None
            previous = replace(term, is_wrong=outcome == "wrong")
            if outcome in (None, "mention"):
                anchor = term
        return is_decided

    def compare(self, equation: Equation, side: Side, true: sp.Expr) -> None:
        """Judge the side that gave the law's density against its true value."""
        first, trial = equation.sides[0], self.law.trial
        if not trial.agrees(true, self.law.pdf):
            self._accuse(Link(equation, first, first, side, true, self.law.pdf), trial)

    def finish(self) -> None:
        """A formula that was right on a part of the support needs others for the rest."""
        for parts in self.partial.values():
            if not np.any([mask for mask, _ in parts], axis=0)[: self.law.trial.ordinary].all():
                for link in (link for _, link in parts if link):
                    self._accuse(link, self.law.trial)
        self.partial.clear()

    def _term(self, side: Side) -> Term | None:
        written = side.value
        is_quantile = isinstance(written, AppliedUndef) and self.scope.role(written) == "quantile"
        if is_quantile and is_signature(written) and self.scope.topic_of(written) is self.topic:
            if self.scope.strangers(sp.Tuple(level := arguments(written)[0]), self.topic):
                self.scope.uniforms.add(level)
                return Term(side, self.law.variable, is_quantile=True)
        value = self.scope.attempt(written, self.topic)
        if value is None and is_quantile and self.scope.is_uniform(1 - arguments(written)[0]):
            value = self.law.variable
        return None if value is None else Term(side, value)

    def _link(self, equation: Equation, anchor: Term, previous: Term, term: Term) -> str | None:
        left, right = self._up_to_constant(equation, anchor, term)
        if left == right:
            if has_calculus(term.side.value) and not term.is_quantile:
                self._verify(term.side, EQUAL)
            return "right"
        levels = self.scope.strangers(sp.Tuple(left, right), self.topic)
        level = next(iter(levels)) if len(levels) == 1 else None
        trial = self.law.trial.loosened(term.side.tolerance)
        if term.side.relation == "propto":
            right = right * self._at_centre(left / right)
        flipped = self.topic.flipped.get(level, False) if level else False
        link = Link(equation, anchor.side, previous.side, term.side, left, right, level, flipped)
        if levels and trial.covering(left, right).agrees(left, right):
            return self._verify(term.side, EQUAL)
        if len(levels) > 1:
            return None
        if level and not sp.Tuple(left, right).has(self.law.variable, LEVEL):
            if self._is_mention(link) or isinstance(term.side.value, sp.Symbol | sp.Add):
                return "mention"  # such as "u = 0.3", or "U = 1 - U" in law
            return None
        is_strict = previous.is_quantile or term.is_quantile
        if self._accept(link, trial, is_strict):
            return "right"
        if self._is_mention(link):
            return self._particular(link)
        if self._in_example(link, trial):
            return self._verify(term.side, "This is right for the values given.")
        if self._inherits(link, previous, term, is_strict):
            return "wrong"
        if self._is_explicit(link) and level and not is_strict and self._other_sampler(link):
            return "right"
        return self._accuse(link, trial) if self._is_claim(link) else None

    def _up_to_constant(self, equation: Equation, anchor: Term, term: Term) -> tuple[Any, Any]:
        """Antiderivatives are equal if they rise alike."""
        values = anchor.value, term.value
        loose = self.scope.strangers(sp.Tuple(*values), self.topic)
        is_final = anchor.value == LEVEL and term.side is equation.sides[-1]
        is_open = any(len(i.limits[0]) == 1 for i in equation.whole.atoms(sp.Integral))
        constants = [name for name in loose if looks_constant(name) and term.value.diff(name) == 1]
        if not constants and (not is_open or (is_final and not term.value.has(CENTRE))):
            return values
        first, second = (value - self._at_centre(value) for value in values)
        return first, second

    def _at_centre(self, value: sp.Expr) -> sp.Expr:
        return value.xreplace({LEVEL: self.law.cdf}).subs(self.law.variable, CENTRE)

    def _is_explicit(self, link: Link) -> bool:
        return link.left == self.law.variable and not link.right.has(link.left, LEVEL)

    def _is_mention(self, link: Link) -> bool:
        """Whether it sets a variable to one value, as "F(x) = 1/2" does, and claims nothing."""
        moving = (self.law.variable, LEVEL, *filter(None, [link.level]))
        if link.left.has(*moving) == link.right.has(*moving):
            return False
        varying, fixed = (
            (link.anchor, link.side) if link.left.has(*moving) else (link.side, link.anchor)
        )
        is_density = is_signature(varying.value) and self.scope.role(varying.value) == "density"
        if is_density or varying.value.has(sp.Derivative):
            return fixed.value == 0
        is_plain = not varying.value.has(sp.Integral, Bracket)
        return link.previous is link.anchor and is_plain and varying is link.anchor

    def _particular(self, link: Link) -> str | None:
        """Check "x = 0.357" if it follows "u = 0.3"."""
        level = self.topic.examples.get(LEVEL)
        if link.left != self.law.variable or level is None or not link.right.is_number:
            return "mention"
        reached = floats(self.law.cdf.subs(self.topic.examples), {link.left: float(link.right)})
        fits = min(abs(reached - float(level)), abs(1 - reached - float(level))) < 6e-3
        return (
            self._verify(link.side, "This is right for the values given.") and "mention"
            if fits
            else None
        )

    def _is_claim(self, link: Link) -> bool:
        """Whether a link that fails was surely meant to hold."""
        if link.side.relation == "approx" and link.right.free_symbols:
            return False
        if link.level:
            is_shown = link.side.row.display and stem(link.level) in _LEVEL_STEMS
            return self.scope.is_uniform(link.level) or link.level in self.topic.flipped or is_shown
        written = sp.Tuple(link.anchor.value, link.side.value)
        is_defined = any(map(self.scope.defined, written.free_symbols - {self.law.variable}))
        return has_calculus(written) or is_defined or link.previous is not link.anchor

    def _ranges(self, link: Link, trial: Trial) -> Iterator[tuple[Trial, str]]:
        """The parts of the support that the claim may be about, and what says so."""
        equation = link.equation
        yield self._guarded(link, trial, equation.guard), "row"
        if not link.flipped or self.topic.flipped.get(link.level):
            if self._guarded(link, trial, equation.guard) is trial:
                for prose in (equation.before, equation.after):
                    yield self._guarded(link, trial, prose), "prose"
                yield from ((trial.within(piece), "piece") for piece in self.law.pieces())

    def _guarded(self, link: Link, trial: Trial, conditions: list[sp.Basic]) -> Trial:
        chosen = np.ones(trial.shape, bool)
        for condition in conditions:
            sides = [self.scope.attempt(side, self.topic) for side in condition.args]
            if condition.is_Relational and None not in sides:
                gap = link.read(sides[0] - sides[1])
                if gap.free_symbols <= set(trial.values) and not gap.has(sp.oo, -sp.oo):
                    chosen &= floats(condition.func(SIGN, 0), {SIGN: trial(gap)})
        return trial if chosen.all() else trial.within(chosen)

    def _accept(self, link: Link, trial: Trial, is_strict: bool) -> bool:
        readings = [replace(link, flipped=False)] if is_strict else [link]
        if link.level and not is_strict and self._may_flip(link):
            readings.append(replace(link, flipped=not link.flipped))
        if (real := _with_real_roots(link.right)) != link.right:
            readings += [replace(reading, right=real) for reading in readings]
        for reading in readings:
            for part, reason in self._ranges(reading, trial):
                if reason == "row" and not np.any(part.chosen):
                    return True  # about a range outside the support
                if part.agrees(*reading.sides()):
                    self._record(reading, part, reason)
                    return True
        return False

    def _may_flip(self, link: Link) -> bool:
        """U and 1 - U have one law, but a step of algebra may not change one for the other."""
        last = self.last
        if last is None or last.level != link.level or link.side.relation == "sim":
            return True
        if self._is_explicit(link):
            is_random = link.anchor.value.is_Symbol and link.anchor.value.name[0].isupper()
            return is_random or self._is_explicit(last) or not link.equation.follows
        restarts = link.level in (link.left, link.right) and has_calculus(link.equation.whole)
        return restarts or not link.equation.follows

    def _record(self, link: Link, part: Trial, reason: str) -> None:
        left, right = link.sides()
        is_whole = part.chosen is True
        is_exact = (
            is_whole and not link.side.tolerance and not right.has(sp.Integral, sp.Limit, SIGN)
        )
        if is_exact and right.free_symbols <= {self.law.variable, *self.law.parameters}:
            if left in (LEVEL, 1 - LEVEL):
                self.law.closed.setdefault("CDF", right if left == LEVEL else 1 - right)
        if is_signature(link.anchor.value) or str(link.anchor.value).isupper():
            mask = np.broadcast_to(part.chosen, part.shape)
            if not has_calculus(link.side.value) and not link.side.value.is_Symbol:
                self.partial.setdefault(link.left, []).append(
                    (mask, link if reason == "piece" else None)
                )
        if not link.level:
            self._verify(link.side, EQUAL)
            return
        self._advance(link)
        if not self._is_explicit(link) or link.right.has(SIGN):
            self.unsolved = link.read(link.left - link.right)
            self._verify(link.side, "This holds where u = F(x).")
            return
        self._solved(link)
        if link.flipped:
            level = plain(link.level)
            message = (
                f"This is a valid sampler, though not the quantile: {level} stands for 1 - {level}."
            )
            self.findings.append(link.side.finding("note", message))
        elif is_exact:
            self.law.closed.setdefault("quantile", right)
        self._verify(link.side, explain_right(link, self.law))

    def _advance(self, link: Link) -> None:
        assert link.level
        self.topic.flipped[link.level] = link.flipped and not self._is_explicit(link)
        self.last, self.topic.is_solving = link, True

    def _solved(self, link: Link) -> None:
        """A root that is rejected, or a formula mentioned in passing, was no error after all."""
        self.topic.is_solved = True
        for error, instead in self.doubted:
            self.findings[self.findings.index(error)] = instead
        self.doubted.clear()

    def _verify(self, side: Side, message: str) -> str:
        self.findings.append(side.finding("verified", message))
        return "right"

    def _in_example(self, link: Link, trial: Trial) -> bool:
        values = {n: v for n, v in self.topic.examples.items() if n in self.law.parameters}
        if not values or link.right.has(*values):
            return False
        values = {name: value or sp.Rational(1, 10**8) for name, value in values.items()}
        lower, upper = (end.subs(values) for end in self.law.support)
        law = Law(self.law.formula.subs(values), self.law.variable, (lower, upper))
        special = law.trial.loosened(max(trial.tolerance, 1e-5))
        readings = (replace(link, flipped=flip).sides() for flip in (False, True))
        return any(special.agrees(a.subs(values), b) for a, b in readings)

    def _inherits(self, link: Link, previous: Term, term: Term, is_strict: bool) -> bool:
        pair = previous.value, term.value
        if previous.is_wrong and self.law.trial.covering(*pair).agrees(*pair):
            line: int | None = self.heritage.root_of(previous.side.line)
        else:
            line = self.heritage.origin(link, self.law, self.topic.constant is not None)
        if line is None:
            return False
        is_sampler = self._is_explicit(link) and link.level and str(link.anchor.value)[0].isupper()
        if is_sampler and not is_strict and self._other_sampler(link):
            return True
        self.findings.append(link.side.finding("inherited", inheriting(line)))
        self._believe(link, line)
        return True

    def _believe(self, link: Link, line: int) -> None:
        self.heritage.add(link, line)
        if link.level:
            self._advance(link)
            self.topic.is_solved |= self._is_explicit(link)

    def _other_sampler(self, link: Link) -> bool:
        """A formula that is no quantile may have the right law, as tan(πU) has."""
        if (
            not self._may_flip(link)
            or not np.isfinite(self.law.trial(link.read(link.right).subs(SIGN, 1))).all()
        ):
            return False
        formula = link.right
        if link.level and not self.scope.is_uniform(link.level) and stem(link.level) in "zne":
            is_normal = stem(link.level) != "e"
            standard = sp.sqrt(2) * sp.erfinv(2 * LEVEL - 1) if is_normal else -sp.log(LEVEL)
            formula = formula.subs(link.level, standard)
        sweep = {**self.law.trial.point(0, 0), SIGN: 1, link.level: np.linspace(0.01, 0.99, 99)}
        rises = np.diff(np.broadcast_to(floats(link.right, sweep), 99)) > 0
        is_monotone = formula is link.right and not formula.has(SIGN) and rises.all() == rises.any()
        if is_monotone or Single(self.law).fault([formula]):
            return False
        message = "This is a valid sampler, though not the quantile."
        self.findings.append(link.side.finding("note", message))
        self._verify(link.side, "The draws have the stated law.")
        self._solved(link)
        return True

    def _accuse(self, link: Link, trial: Trial) -> str | None:
        part = self._guarded(link, trial, link.equation.guard)
        piece = next((p for p in self.law.pieces() if part.within(p).agrees(*link.sides())), None)
        outcome = part.decide(*link.sides())
        if outcome is True:
            self._record(link, part, "row")
            return "right"
        if not isinstance(outcome, Counterexample):
            return None
        is_explicit = self._is_explicit(link) and link.level is not None
        is_root = is_explicit and piece is None and solves(link, self.unsolved, self.law)
        error = explain(link, outcome, part, self.scope, self.topic, is_root)
        rejected = link.side.finding("note", "This root lies outside the support, and is not kept.")
        is_aside = (
            not link.side.row.display or stem(link.anchor.value) != str(link.anchor.value).lower()
            if link.anchor.value.is_Symbol
            else False
        )
        if (
            is_root
            and self.topic.is_solved
            and self.last
            and (is_aside or self.last.side.row is link.side.row)
        ):
            self.findings.append(rejected)
            return "right"
        self.findings.append(error)
        if is_root:
            self.doubted.append((error, rejected))
        elif is_explicit and not link.side.row.display:
            doubt = "This does not have the stated law, but the page may not claim that it has."
            self.doubted.append((error, replace(error, kind="undecided", message=doubt)))
        self._believe(link, error.line)
        return "wrong"


def _with_real_roots(value: sp.Expr) -> sp.Expr:
    """With (-8)^(1/3) as -2, as most authors mean it."""
    return value.replace(
        lambda part: part.is_Pow and part.exp.is_Rational and part.exp.q % 2 and part.exp.q > 1,
        lambda part: sp.sign(part.base) ** part.exp.p * abs(part.base) ** part.exp,
    )


def explain_right(link: Link, law: Law) -> str:
    if link.flipped:
        return "The draws have the stated law."
    return " ".join(filter(None, ["This is the true", law.family(), "quantile."]))
