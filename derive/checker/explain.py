"""The finding for a wrong link: what is wrong, the numbers, the slip and the corrected formula."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from derive.checker.calculus import CENTRE, floats, recognised
from derive.checker.claims import Equation, Side
from derive.checker.findings import UNEQUAL, Counterexample, Finding
from derive.checker.laws import LEVEL, Law
from derive.checker.names import is_signature
from derive.checker.scope import SIGN, Scope, Topic
from derive.checker.slips import Repair, repair
from derive.checker.trial import Trial
from derive.deadline import TimeUp, deadline
from derive.errors import Error
from derive.notation import Bracket, symbol
from derive.render import plain

_SECONDS = 3.0


@dataclass(frozen=True)
class Link:
    """The claim that `side` equals `anchor`, the start of its chain. Expanded: `left`, `right`."""

    equation: Equation
    anchor: Side
    previous: Side
    side: Side
    left: Any
    right: Any
    level: Any = None  # the page's name for F(x), or if `flipped` for 1 - F(x)
    flipped: bool = False

    def read(self, value: Any) -> Any:
        return value.xreplace({self.level: 1 - LEVEL if self.flipped else LEVEL})

    def sides(self) -> tuple[Any, Any]:
        """Both sides in x and LEVEL. Of the two signs in ±, the one that fits better is taken."""
        left, right = self.read(self.left), self.read(self.right)
        if not right.has(SIGN) and not left.has(SIGN):
            return left, right
        plus, minus = (sp.Abs((left - right).subs(SIGN, s), evaluate=False) for s in (1, -1))
        sign = sp.Piecewise((-1, sp.Lt(minus, plus, evaluate=False)), (1, True), evaluate=False)
        return left.xreplace({SIGN: sign}), right.xreplace({SIGN: sign})


def explain(
    link: Link, found: Counterexample, trial: Trial, scope: Scope, topic: Topic, is_root: bool
) -> Finding:
    law = topic.law
    at = {name: value for name, value in found.at.items() if name != CENTRE.name}
    if LEVEL.name in at:
        level = at.pop(LEVEL.name)
        at |= {link.level.name: 1 - level if link.flipped else level} if link.level else {}
    is_explicit = link.left == law.variable and link.level is not None
    shown = {n: v for n, v in at.items() if not (is_explicit and n == law.variable.name)}
    message = _message(link, scope, law, is_root)
    anchor, mended = _mend(link, trial, scope, topic)
    if mended and is_root:
        mended = replace(mended, slip="the other root is needed")
    what = "the formula" if is_explicit or is_signature(link.anchor.value) else "the right side"
    proof = replace(found, at=shown, what=what)
    return link.side.error(message, proof, anchor, mended, _branch(link.side.value, at))


def _message(link: Link, scope: Scope, law: Law, is_root: bool) -> str:
    head = link.anchor.value
    role = scope.role(head) if is_signature(head) else None
    if is_root:
        lower, upper = map(plain, law.support)
        return f"This solves the equation, but is not the root in the support ({lower}, {upper})."
    if link.level and link.left == law.variable and role != "quantile":
        if head.is_Symbol and head.name[0].isupper():
            return "This sampler does not have the stated law."
        return "This does not solve F(x) = u."
    if role and (link.previous is link.anchor or role == "quantile"):
        return f"This is not the {role} of the stated law."
    if link.level:
        return "This equation does not hold where u = F(x)."
    return UNEQUAL


def _branch(written: sp.Basic, at: dict[str, float]) -> int | None:
    """Which of the `cases` the counterexample falls in."""
    values = {symbol(name): value for name, value in at.items()}
    values |= {s: at[s.name.lower()] for s in written.free_symbols if s.name.lower() in at}
    for cases in written.atoms(sp.Piecewise):
        with suppress(KeyError, Error, StopIteration):
            return next(i for i, (_, holds) in enumerate(cases.args) if floats(holds, values))
    return None


def _mend(link: Link, trial: Trial, scope: Scope, topic: Topic) -> tuple[Any, Repair | None]:
    """A left side, and a right side that equals it."""
    law, head, written = topic.law, link.anchor.value, link.side.value
    is_sampler = link.left == law.variable and head.is_Symbol and head.name[0].isupper()
    flips = (link.flipped, not link.flipped)[: 1 + is_sampler]

    def is_right(candidate: sp.Basic, replaces: str = "right") -> bool:
        value = scope.attempt(candidate, topic)
        if value is None or not value.free_symbols <= {*trial.values, link.level, SIGN}:
            return False
        readings = (replace(link, flipped=flip, **{replaces: value}) for flip in flips)
        return any(trial.agrees(*reading.sides()) for reading in readings)

    names = {*law.parameters, *written.free_symbols}
    if mended := repair(written, is_right, names, _with_lower_limit(link, law)):
        return head, mended
    if link.previous is link.anchor and not head.is_Symbol and not is_signature(head):
        if mended := repair(head, lambda new: is_right(new, "left"), names | head.free_symbols):
            return mended.formula, Repair(written, mended.slip)
    if not link.left.free_symbols and (number := recognised(link.left)) != link.left:
        return head, Repair(number)
    if link.previous.value.has(Bracket) and (value := scope.attempt(link.previous.value, topic)):
        with suppress(TimeUp), deadline(_SECONDS):
            if is_right(value := value.replace(sp.Limit, lambda *a: sp.Limit(*a).doit())):
                return head, Repair(value)
    cdf, quantile = closed_forms(law)
    if link.level and quantile is not None and link.left != link.level:
        shown = head if link.left == law.variable else law.variable
        return shown, Repair(quantile.subs(LEVEL, link.level))
    true = link.read(link.left)
    if true.has(LEVEL):
        true = true.subs(LEVEL, law.cdf if cdf is None else cdf)
    if link.left == law.variable:
        return law.cdf, Repair(link.level) if link.level else None
    return head, Repair(true)


def _with_lower_limit(link: Link, law: Law) -> Iterator[tuple[sp.Expr, str]]:
    """The formula less its value at the lower end, where an integral up to x is zero."""
    if link.right.has(LEVEL, sp.Integral, SIGN) or not link.right.has(law.variable):
        return
    if link.read(link.left) == LEVEL or link.previous.value.has(sp.Integral, Bracket):
        with suppress(TimeUp, Exception), deadline(1):
            positive = {name: sp.Dummy(positive=True) for name in law.parameters}
            formula, lower = link.right.xreplace(positive), law.support[0].xreplace(positive)
            start = sp.limit(formula, law.variable, lower).xreplace(
                {v: k for k, v in positive.items()}
            )
            if start.is_finite is not False:
                yield link.side.value - start, "the lower limit of the integral was dropped"


def closed_forms(law: Law) -> tuple[sp.Expr | None, sp.Expr | None]:
    """The CDF and the quantile, in LEVEL: the page's own if they were right, else derived."""
    from derive.continuous import from_pdf

    density = (
        law.closed["CDF"].diff(law.variable)
        if law.formula.has(sp.Integral) and "CDF" in law.closed
        else law.formula
    )
    if not {"CDF", "quantile"} <= set(law.closed) and not density.has(sp.Integral):
        with suppress(Error):
            found = from_pdf(
                density, law.support, variable=law.variable, method="inverse", timeout=_SECONDS
            )
            derived = found.cdf, found.quantile and found.quantile.subs(found.u, LEVEL)
            return law.closed.get("CDF", derived[0]), law.closed.get("quantile", derived[1])
    return law.closed.get("CDF"), law.closed.get("quantile")
