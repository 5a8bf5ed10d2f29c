"""One pass over a page's equations: each gives a law, defines a name, or makes a claim."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.checker.calculus import CENTRE, kinks
from derive.checker.claims import Claims, Equation, Side
from derive.checker.explain import Link
from derive.checker.findings import Finding
from derive.checker.laws import LEVEL
from derive.checker.links import Links, has_calculus
from derive.checker.names import Name, Role, arguments, is_signature, same_letter, stem
from derive.checker.pairs import Pairs, is_pair
from derive.checker.scope import SIGN, Scope, Topic
from derive.checker.sources import Opening
from derive.checker.support import Ends, stated_ends
from derive.deadline import TimeUp, deadline
from derive.errors import Error
from derive.notation import symbol

_LINE_SECONDS = 20
_DEFINES = re.compile(r"[fpg](?:_\S+?)?(?:\\left)?\(")
_SURE_ROLES = ("density", "CDF", "survival function", "quantile")
_ALL_ROLES: tuple[Role, ...] = (
    "CDF",
    "survival function",
    "hazard",
    "cumulative hazard",
    "density",
)
_UNIFORM_LAWS = {"u", "unif", "uniform", "uni", "r"}
_NORMAL_LAWS = {"n", "normal", "norm"}


@dataclass
class Judge:
    claims: Claims
    support: Ends = (None, None)
    assumed: Sequence[sp.Basic] = ()
    scope: Scope = field(default_factory=Scope)
    findings: list[Finding] = field(default_factory=list)
    links: dict[Topic, Links] = field(default_factory=dict)
    ahead: list[Equation] = field(default_factory=list)

    def run(self) -> list[Finding]:
        equations = self.claims.equations
        conditions = [c for equation in equations for c in equation.conditions]
        self.pairs = Pairs(
            self.scope, self.findings, [*self.assumed, *conditions], self.claims.is_normal
        )
        self._survey(equations)
        for index, equation in enumerate(equations):
            self.ahead = equations[index + 1 :]
            try:
                with deadline(_LINE_SECONDS):
                    self._equation(equation)
            except (TimeUp, Error) as error:
                reason = str(error) or "It took too long."
                self.findings.append(
                    equation.sides[-1].finding("undecided", f"This could not be checked. {reason}")
                )
        self._settle()
        gaps = [f.line for f in self.claims.unread if _DEFINES.match(f.formula)]
        findings = [_doubted(f, min(gaps)) if gaps else f for f in self.findings]
        return [*findings, *self.claims.unread]

    def _survey(self, equations: Sequence[Equation]) -> None:
        """Find the names that the page integrates over, and those that stand for a probability."""
        scope, whole = self.scope, sp.Tuple(*(equation.whole for equation in equations))
        scope.dummies = {
            v for part in whole.atoms(sp.Integral, sp.Derivative) for v in part.variables
        }
        calls = whole.atoms(AppliedUndef)
        self.substituted = scope.dummies | {c.args[0] for c in calls if c.name == "d" and c.args}
        self.substituted |= {
            symbol(d.expr.name) for d in whole.atoms(sp.Derivative) if is_signature(d.expr)
        }
        for equation in equations:
            if (
                equation.sides[1].relation == "sim"
                and _law_name(equation.sides[1].value) in _UNIFORM_LAWS
            ):
                if equation.head.is_Symbol and equation.sides[1].value.args == (0, 1):
                    if stem(equation.head) not in "xyz":
                        scope.uniforms.add(equation.head)
        for equation in equations:
            if is_signature(equation.head) and scope.role(equation.head) in _SURE_ROLES[:3]:
                bodies = (s.value for s in equation.sides[1:] if s.value.has(*arguments(equation.head)))
                names = sp.Tuple(*bodies).free_symbols - set(arguments(equation.head))
                scope.shapes |= {name for name in names if stem(name) != "u"}
        self._ranged(equations)
        self.capitals = {Name.of(e.head).letter for e in equations if is_signature(e.head)}

    def _ranged(self, equations: Sequence[Equation]) -> None:
        """A name that is only given a range, as in "V on (-1, 1)", is uniform on that range."""
        heads = sp.Tuple(*(e.head for e in equations if e.head.is_Symbol or is_signature(e.head)))
        taken = {name.name.lower() for name in heads.free_symbols | self.scope.shapes | self.substituted}
        for equation in equations:
            for name in equation.whole.free_symbols:
                ends = self.claims.ranges.get(name) or stated_ends(self.pairs.conditions, name)
                is_wide = all(e is not None and e.is_number and e.is_finite for e in ends) and (ends[0] < 0 or ends[1] > 1)
                if is_wide and name.name.lower() not in taken and stem(name) in ("u", "v", "w", "theta", "phi", "varphi"):
                    self.scope.uniforms.add(draw := symbol(f"U_{name}"))
                    side = replace(equation.sides[0], relation="sim")
                    self.scope.define(name, side, ends[0] + (ends[1] - ends[0]) * draw)

    def _settle(self) -> None:
        for links in self.links.values():
            links.finish()
        with suppress(Error):
            self.pairs.settle()
        self._leftovers()

    def _leftovers(self) -> None:
        """A last formula in uniforms that nothing has judged may be the sampler under another name."""
        scope = self.scope
        used = sp.Tuple(*(side.value for side in scope.definitions.values())).free_symbols
        used |= {
            s
            for e in self.claims.equations
            for side in e.sides[1:]
            for s in side.value.free_symbols
        }
        judged = {f.line for f in self.findings}
        for name, side in list(scope.definitions.items()):
            value = scope.attempt(side.value)
            raw = [s for s in side.value.free_symbols if scope.is_uniform(s)]
            if name in used or name in self.pairs.judged or value is None or side.line in judged:
                continue
            topic = scope.topics[-1] if scope.topics else None
            inputs = scope.strangers(value, None)
            if side.relation == "sim" or not any(map(scope.is_uniform, inputs)):
                continue
            if (
                topic
                and len(scope.topics) == 1
                and (not topic.is_solved or name.name == "X")
                and raw
                and name.name[0].isupper()
                and not self.claims.unread
            ):
                self.pairs.samplers[name] = topic
                self.pairs.settle()
            elif (
                raw
                and not value.is_polynomial(*inputs)
                or side.row.display
                and not self.pairs.judged
                and not (topic and topic.is_solved)
            ):
                self.findings.append(side.finding("undecided", "The page states no law for this."))

    def _equation(self, equation: Equation) -> None:
        equation = self._without_laws(equation)
        head = equation.head
        if len(equation.sides) < 2 or not all(isinstance(s.value, sp.Expr) for s in equation.sides):
            return
        if is_signature(head) and self._function(equation):
            return
        if not (head.is_Symbol and self._symbol(equation)):
            self._chain(equation, self.scope.topic_in(equation.whole))

    def _without_laws(self, equation: Equation) -> Equation:
        """Take note of "U ~ U(0, 1)" and the like, and leave what remains of the chain."""
        last, head, scope = equation.sides[-1], equation.head, self.scope
        if last.relation != "sim" or not (last.value.is_Symbol or _law_name(last.value)):
            return equation
        name, given = _law_name(last.value), last.value.args
        is_new = len(equation.sides) == 2 and head.is_Symbol and not scope.defined(head)
        if (
            is_new
            and head not in scope.uniforms
            and not any(t.is_variable(head) for t in scope.topics)
        ):
            draw = symbol(f"U_{head}")
            if name in _UNIFORM_LAWS and len(given) == 2:
                scope.define(head, last, given[0] + (given[1] - given[0]) * draw)
            elif name in _NORMAL_LAWS and given == (0, 1):
                scope.define(head, last, sp.sqrt(2) * sp.erfinv(2 * draw - 1))
            elif name.startswith("exp") and given == (1,):
                scope.define(head, last, -sp.log(1 - draw))
            scope.uniforms.add(draw)
        return replace(equation, sides=equation.sides[:-1])

    def _chain(self, equation: Equation, topic: Topic | None, start: int = 0) -> None:
        """Judge the links from this side on."""
        rest = replace(equation, sides=equation.sides[start:])
        if len(rest.sides) < 2:
            return
        values = [self.scope.attempt(side.value, topic) for side in rest.sides]
        strangers = self.scope.strangers(sp.Tuple(*(v for v in values if v is not None)), topic)
        if topic is None or len(strangers) > 1 and not any(v and v.has(CENTRE) for v in values):
            self.pairs.judge_chain(equation, rest.sides)
        elif not self.links[topic].judge(rest):
            self.pairs.pending.append(rest)

    def _function(self, equation: Equation) -> bool:
        """Handle "f(x) = ...". False if it is an ordinary chain."""
        scope, head = self.scope, equation.head
        name, role, x = Name.of(head), scope.role(head), arguments(head)[0]
        if is_pair(head) and role in ("density", None):
            return self._joint(equation)
        topic = scope.topic_of(head)
        if role == "quantile" and not (topic and topic.is_variable(x)):
            self._chain(equation, topic)
            return True
        role = self._role(equation, topic)
        formulas = [s for s in equation.sides[1:] if scope.attempt(s.value, keep=[x]) is not None]
        formulas = [s for s in formulas if s.value.has(x) or role == "density" and s.value != 0]
        formulas = [
            s for s in formulas if not any(scope.is_uniform(n) for n in s.value.free_symbols - {x})
        ]
        if topic and not topic.is_variable(x) and not equation.whole.has(topic.law.variable):
            if name.subscript in (
                "",
                topic.law.variable.name.upper(),
                *(f[1] for f in topic.families),
            ):
                if role != "density" and not self.pairs.joints or name.subscript:
                    equation = _renamed(equation, x, topic.law.variable)
                    x = topic.law.variable
        if (
            topic
            and same_letter(symbol(name.letter), topic.law.variable)
            and x != topic.law.variable
        ):
            return self._as_variable(equation, topic)
        if role is None:
            self._helper(equation, topic, formulas)
        elif formulas and self._is_new_law(equation, role, topic, formulas):
            self._open(equation, role, formulas)
        else:
            if topic and role == "density" and self._matches(equation, topic, ("density",)):
                scope.helpers.pop(head.name, None)
            self._chain(equation, topic)
        return True

    def _as_variable(self, equation: Equation, topic: Topic) -> bool:
        first = replace(equation.sides[0], value=topic.law.variable)
        self._chain(replace(equation, sides=[first, *equation.sides[1:]]), topic)
        return True

    def _joint(self, equation: Equation) -> bool:
        known = self.scope.helpers.get(equation.head.name, ((), None))[0]
        if self.pairs.is_complete():
            self._settle()
            self._forget(self.scope.definitions)
        elif known == arguments(equation.head) and self.pairs.joints:
            return False
        if (
            self.scope.role(equation.head) is None
            and self.pairs.joints
            and stem(arguments(equation.head)[0]) not in ("r", "rho")
        ):
            return False
        if not self.pairs.open(equation, self.ahead):
            return False
        self.pairs.judge_chain(equation, equation.sides[1:])
        return True

    def _role(self, equation: Equation, topic: Topic | None) -> Role | None:
        """The role that the name has on this page."""
        scope, head = self.scope, equation.head
        name, role, x = Name.of(head), scope.role(head), arguments(head)[0]
        is_own = topic is not None and topic.is_variable(x)
        if name.letter == "P" and not is_own and not self.capitals & {"p", "f"}:
            role = "CDF" if topic is None and "S" in self.capitals else "density"
        elif x.name == "omega" and not equation.sides[-1].value.has(x):
            role = None
        elif role in _SURE_ROLES and role != "quantile":
            return role
        elif is_own and topic and (matched := self._matches(equation, topic, _ALL_ROLES)):
            role = matched
        elif name.letter.isupper() and topic and name.family in topic.families and role is None:
            role = "CDF"
        elif (
            topic
            and not topic.is_solved
            and name.letter.upper() not in self.capitals - {name.letter}
        ):
            role = role if is_own and topic.role in ("hazard", "cumulative hazard") else None
        elif any(
            e.whole.has(head.func)
            for e in self.ahead
            if is_signature(e.head) and scope.role(e.head) == "density"
        ) and name.letter not in ("h", "H", "lambda"):
            role = "density" if self._is_normalised_later(head) else None
        elif (
            name.letter in ("h", "lambda", "mu", "r")
            and self.capitals & {"S", "H", "Lambda", "R", "F", "Fbar"}
            and not ("H" in self.capitals and not self.capitals & {"S", "F", "R", "Fbar"})
        ):
            role = "hazard"
        elif name.letter == "R":
            role = "survival function"
        elif role != "cumulative hazard":
            role = "CDF" if name.letter.isupper() else "density"
        if role:
            scope.roles[head.name] = role
        return role

    def _is_normalised_later(self, head: Any) -> bool:
        """Whether g(x) is a kernel: some later density is g over a constant."""
        for equation in self.ahead:
            if is_signature(equation.head) and self.scope.role(equation.head) == "density":
                ratios = (side.value / head for side in equation.sides[1:])
                return any(not ratio.has(*arguments(head)) for ratio in ratios)
        return False

    def _matches(self, equation: Equation, topic: Topic, roles: Sequence[Role]) -> Role | None:
        """The role whose function some side equals, on the support or on a piece of it."""
        law = topic.law
        trials = [law.trial, *map(law.trial.within, law.pieces())]
        for side in equation.sides[1:]:
            value = self.scope.attempt(side.value, topic)
            if value is not None and not self.scope.strangers(value, topic) and not value.has(SIGN):
                for role in roles:
                    if any(trial.agrees(law.function(role), value) for trial in trials):
                        return role
        return None

    def _helper(self, equation: Equation, topic: Topic | None, formulas: list[Side]) -> None:
        head = equation.head
        if head.name in self.scope.helpers and topic and topic.source.row is not equation.row:
            if equation.guard or has_calculus(self.scope.helpers[head.name][1]):
                self._chain(equation, topic)
                return
        written = formulas[0].value if formulas else equation.sides[-1].value
        if not written.has(head.func):
            self.scope.helpers[head.name] = arguments(head), written
        self._chain(equation, topic, start=1)

    def _is_new_law(
        self, equation: Equation, role: Role, topic: Topic | None, formulas: list[Side]
    ) -> bool:
        head, scope = equation.head, self.scope
        if topic is None or not topic.is_variable(arguments(head)[0]):
            return True
        if equation.whole.has(sp.Derivative) and role == "density" and topic.role != "density":
            return False
        value = scope.attempt(formulas[-1].value, topic)
        names = scope.strangers(value, topic) if value is not None else set()
        is_kin = Name.of(head).family in topic.families or not Name.of(head).subscript
        is_kin |= Name.of(head).subscript.lower() == topic.law.variable.name.lower()
        if self._matches(equation, topic, (role,)) and not (topic.is_solved and equation.guard):
            return False
        if role != "density":
            return not is_kin or topic.is_solved and (bool(names) or topic.role != "density")
        ends = stated_ends(equation.guard, topic.law.variable)
        is_moved = (
            any(e is not None and e not in topic.law.support for e in ends)
            and not topic.law.pieces()
        )
        is_open = topic.constant is not None or topic.law.mass != 1 or topic.role != "density"
        return (
            bool(names)
            or is_moved
            or topic.is_solving
            or not is_kin
            or not (is_open or equation.guard and topic.law.pieces())
        )

    def _section(self, role: Role) -> list[Equation]:
        """The equations up to the start of the next derivation."""
        section: list[Equation] = []
        has_solved = False
        for equation in self.ahead:
            if (
                has_solved
                and is_signature(equation.head)
                and self.scope.role(equation.head) == role
            ):
                if not any(map(self.scope.is_uniform, equation.whole.free_symbols)):
                    break
            has_solved |= (
                any(map(self.scope.is_uniform, equation.whole.free_symbols))
                and equation.sides[1].relation != "sim"
            )
            section.append(equation)
        return section

    def _forget(self, names: Any) -> None:
        for name in list(names):
            del self.scope.definitions[name]

    def _open(self, equation: Equation, role: Role, formulas: list[Side]) -> None:
        scope, head = self.scope, equation.head
        x, section = arguments(head)[0], self._section(role)
        if self.pairs.is_complete() or (
            scope.topics and scope.topics[-1].is_solved and not self.pairs.joints
        ):
            self._settle()
            last = self.links[scope.topics[-1]].last if scope.topics else None
            line = last.side.line if last else equation.row.line
            kept = [t for t in scope.topics if t.law.variable != x]
            self._forget(
                n
                for n, side in scope.definitions.items()
                if side.line <= line and not any(t.is_variable(n) for t in kept)
            )
            scope.helpers.clear()
            scope.fixed.clear()
        closed = [
            side for side in formulas if not any(i.has(x) for i in side.value.atoms(sp.Integral))
        ]
        side = closed[0] if closed and role != "CDF" else formulas[0]
        equation, side, section = _joined(equation, side, section)
        joint = next((j for j, _ in self.pairs.joints if x in j.variables), None)
        given = {
            t.law.variable: t.law
            for t in scope.topics
            if head.has(t.law.variable) and t.law.variable != x
        }
        conditions = [
            *self.assumed,
            *(
                c
                for e in (equation, *section)
                for c in e.conditions
                if e is equation or not c.has(*given)
            ),
        ]
        conditions += [
            bound for v, law in given.items() for bound in (v > law.support[0], v < law.support[1])
        ]
        if joint:
            other = set(joint.variables) - head.free_symbols
            equation = replace(equation, **{where: [c for c in getattr(equation, where) if not c.has(*other)] for where in ("guard", "before", "after")})
        stated = joint.ends(x, head.free_symbols) if joint else self.support
        opening = Opening(
            equation, side, role, section, scope, self.claims.mentions, conditions, stated
        )
        topic, findings = opening.open()
        self.findings += findings
        if topic is None:
            scope.topics = [t for t in scope.topics if t.law.variable != x]
            return
        scope.topics.append(topic)
        scope.fixed |= topic.law.parameters - set(joint.variables if joint else ())
        links = self.links[topic] = Links(scope, topic, self.findings)
        errors = [finding.line for finding in findings if finding.kind == "error"]
        if opening.believed is not None:
            links.heritage.believe(errors[0] if errors else None, opening.believed, x)
        scope.helpers.pop(head.name, None)
        if topic.law.mass != 1 and not errors and side.relation != "propto":
            scope.helpers[head.name] = (x,), topic.law.formula
        self.pairs.is_normal |= topic.law.family() == "normal"
        if joint and not errors:
            self._against_joint(equation, side, topic, joint)
        self._chain(equation, topic, start=1)

    def _against_joint(self, equation: Equation, side: Side, topic: Topic, joint: Any) -> None:
        """A marginal or a conditional law must be that of the joint density."""
        x, law = topic.law.variable, topic.law
        is_conditional = equation.head.has(*(set(joint.variables) - {x}))
        true = (
            joint.weight / joint.marginal(*(set(joint.variables) - {x}))
            if is_conditional
            else joint.marginal(x) / round(joint.mass, 2)
        )
        if (
            topic.role == "density"
            and true.free_symbols <= set(law.trial.values)
            and not any(f.kind == "error" for f in self.findings)
        ):
            link = Link(equation, equation.sides[0], equation.sides[0], side, true, law.pdf)
            if not law.trial.agrees(true, law.pdf):
                self.links[topic]._accuse(link, law.trial)

    def _symbol(self, equation: Equation) -> bool:
        """Handle "w = ...". False if it is an ordinary chain."""
        scope, head, first = self.scope, equation.head, equation.sides[1]
        own = next((t for t in reversed(scope.topics) if t.is_variable(head)), None)
        topic = own or scope.topic_in(sp.Tuple(*(side.value for side in equation.sides[1:])))
        known = [
            (s, v) for s in equation.sides[1:] if (v := scope.attempt(s.value, topic)) is not None
        ]
        if not known:
            return False
        side, value = known[0]
        strangers = scope.strangers(value, topic)
        is_moving = topic is not None and value.has(topic.law.variable, LEVEL)
        if topic and not own and head not in topic.law.parameters and not is_moving:
            if (
                stem(head) == topic.law.variable.name.lower()
                and strangers
                and head not in scope.uniforms
            ):
                own = topic
        if own and head not in scope.uniforms:
            return self._variable(equation, own, known, strangers)
        if topic and head in topic.law.parameters:
            if not strangers and not is_moving and not has_calculus(equation.whole):
                topic.examples[head] = value
                self._chain(equation, topic, start=1)
                return True
            return False
        if scope.is_uniform(head):
            if not is_moving and topic and value.is_number:
                topic.examples[LEVEL] = value
            is_level = topic is not None and (
                topic.is_solving
                or "CDF" in topic.law.closed
                or head not in self.substituted
                and not any(e.whole.has(sp.Integral) for e in self.ahead[:2])
            )
            is_level = is_level or (
                topic is not None
                and self._matches(equation, topic, _ALL_ROLES[:2]) is not None
                and head not in self.substituted
            )
            if is_moving and is_level or value.has(LEVEL):
                scope.definitions.pop(head, None)
                return False
            if not is_moving and not (
                strangers
                and all(map(scope.is_uniform, strangers))
                and head not in strangers
                and not any(head in links.flipped for links in self.links.values())
            ):
                return False
        elif topic and is_moving and head not in self.substituted and not scope.defined(head):
            if self._matches(equation, topic, _ALL_ROLES[:2]) and self._is_solved_for(head, topic):
                scope.uniforms.add(head)
                return False
        if (old := scope.defined(head)) is not None and not self._redefines(
            equation, old, topic, value
        ):
            return False
        if value.has(head):
            return False
        if (
            head in scope.dummies
            and not strangers
            and not is_moving
            and not has_calculus(equation.whole)
            and head in self.substituted
            and scope.topics
        ):
            return True  # a limit of integration
        scope.define(head, side)
        self._chain(equation, topic, start=1)
        return True

    def _is_solved_for(self, name: sp.Symbol, topic: Topic) -> bool:
        """Whether the page goes on to use the name as a level, and no other."""
        later = (e for e in self.ahead if e.sides[1].relation != "sim")
        names = next((e.whole.free_symbols for e in later), set())
        return name in names and not any(map(self.scope.is_uniform, names))

    def _redefines(
        self, equation: Equation, old: sp.Symbol, topic: Topic | None, value: sp.Expr
    ) -> bool:
        """Whether a second equation for a name gives it a new meaning, rather than a claim."""
        scope, before = self.scope, self.scope.definitions[old]
        was = scope.attempt(before.value, topic)
        if was is None or before.relation == "sim":
            return True
        if scope.strangers(was, topic):
            first = replace(equation.sides[0], value=old)
            if before.row is not equation.row:
                self.pairs.pending.append(
                    Equation([replace(first, row=before.row, span=before.span), before])
                )
            return True
        if topic and was.has(topic.law.variable):
            is_same = not scope.strangers(value, topic) and topic.law.trial.agrees(was, value)
            return (
                value.has(topic.law.variable) and not scope.strangers(value, topic) and not is_same
            )
        is_worked = (
            has_calculus(before.value)
            or before.line >= equation.row.line
            or topic
            and old == topic.constant
        )
        return not is_worked and not equation.follows

    def _variable(
        self, equation: Equation, topic: Topic, known: list, strangers: set[sp.Symbol]
    ) -> bool:
        """Handle "x = ...": a solution, a sampler, or a substitution written backwards."""
        scope, head = self.scope, equation.head
        side, value = known[0]
        others = [
            t for t in scope.topics if t is not topic and t.law.variable not in topic.law.parameters
        ]
        is_built = any(
            t.is_variable(name)
            for t in others
            for name in side.value.free_symbols
            if not topic.is_variable(name)
        )
        if len(strangers) > 1 or (is_built and strangers):
            if scope.defined(head) == head:
                self._redefines(equation, head, None, value)
            scope.define(head, side)
            if head.name[0].isupper() or all(map(scope.is_uniform, strangers)):
                self.pairs.samplers[head] = topic
            self.pairs.judge_chain(equation, equation.sides[1:])
            return True
        if strangers and not value.has(topic.law.variable):
            (new,) = strangers
            is_level = scope.is_uniform(new) and not (
                new in self.substituted and "CDF" not in topic.law.closed
            )
            if not is_level and new not in self.links[topic].flipped and not head.name[0].isupper():
                if (new in self.substituted or "CDF" not in topic.law.closed) and self._invert(
                    side, new, value, topic
                ):
                    return True
            closed = [s for s, v in known if not v.has(SIGN)]
            if closed:
                scope.define(head, closed[-1])
        first = replace(equation.sides[0], value=head)
        renamed = (
            equation
            if topic.is_variable(head)
            else replace(equation, sides=[first, *equation.sides[1:]])
        )
        topic.aliases.add(head)
        self._chain(renamed, topic)
        return True

    def _invert(self, side: Side, new: sp.Symbol, value: sp.Expr, topic: Topic) -> bool:
        """Define the new name of "x = sin θ" by the root that gives x back."""
        x, trial = topic.law.variable, topic.law.trial
        roots = [
            root
            for root in kinks(sp.Abs(value - x, evaluate=False), new)
            if trial.agrees(x, value.subs(new, root))
        ]
        if roots:
            self.scope.define(
                new,
                side,
                min(roots, key=lambda root: (abs(trial(root)).mean(), -trial(root).mean())),
            )
        return bool(roots)


def _doubted(finding: Finding, gap: int) -> Finding:
    """After a density that could not be read, a line may seem wrong only for lack of it."""
    if finding.line < gap or finding.kind not in ("error", "inherited"):
        return finding
    message = f"This cannot be judged without line {gap}."
    return Finding(finding.line, "undecided", message, finding.formula)


def _law_name(written: Any) -> str:
    return written.name.lower() if isinstance(written, AppliedUndef) else ""


def _renamed(equation: Equation, old: sp.Symbol, new: sp.Symbol) -> Equation:
    sides = [replace(side, value=side.value.xreplace({old: new})) for side in equation.sides]
    guard, before, after = (
        [c.xreplace({old: new}) for c in part]
        for part in (equation.guard, equation.before, equation.after)
    )
    return Equation(sides, equation.follows, guard, before, after)


def _joined(
    equation: Equation, side: Side, section: list[Equation]
) -> tuple[Equation, Side, list[Equation]]:
    """One formula in cases, where the page gives it as an equation for each range."""
    x, parts = arguments(equation.head)[0], [equation]
    for other in section:
        if other.head != equation.head or len(other.sides) != 2:
            break
        parts.append(other)
    for where in ("guard", "after", "before"):
        ranges = [sp.And(*(c for c in getattr(part, where) if c.has(x))) for part in parts]
        ends = [stated_ends(getattr(part, where), x) for part in parts if part.sides[-1].value != 0]
        is_tiled = all(
            a[1] is not None and a[1] == b[0] or a[0] is not None and a[0] == b[1]
            for a, b in pairwise(ends)
        )
        if len(parts) > 1 and sp.true not in ranges[:-1] and is_tiled:
            if ranges[-1] is not sp.true or parts[-1].sides[-1].value == 0:
                pieces = [
                    (part.sides[-1].value, holds) for part, holds in zip(parts, ranges, strict=True)
                ]
                side = replace(side, value=sp.Piecewise(*pieces))
                others = [c for part in parts for c in part.conditions if not c.has(x)]
                return (
                    Equation([equation.sides[0], side], before=others),
                    side,
                    section[len(parts) - 1 :],
                )
    return equation, side, section
