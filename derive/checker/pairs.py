"""Derivations that use several uniforms: a joint density, and the draws judged as a whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import sympy as sp

from derive.checker.calculus import recognised
from derive.checker.claims import Equation, Side
from derive.checker.draws import Fault, Joint, is_far_off, sampler_fault
from derive.checker.findings import Counterexample, Finding
from derive.checker.laws import settings_for
from derive.checker.links import has_calculus, is_substantial
from derive.checker.names import arguments, looks_constant, same_letter, stem
from derive.checker.scope import Scope, Topic
from derive.checker.slips import repair
from derive.checker.trial import Trial
from derive.notation import symbol
from derive.render import plain

_MASS_GAP = 5e-3
_PAIRS = {
    "x y",
    "r theta",
    "r phi",
    "rho theta",
    "rho phi",
    "theta phi",
    "u v",
    "s t",
    "y z",
    "x z",
}


def is_pair(call: Any) -> bool:
    """Whether f(a, b) is a function of two variables, rather than of one and a parameter."""
    stems = [stem(name).removeprefix("var") for name in arguments(call)]
    return len(stems) == 2 and (
        len(set(stems)) == 1 or bool({" ".join(stems), " ".join(stems[::-1])} & _PAIRS)
    )


def standard_normal(*variables: sp.Symbol) -> sp.Expr:
    return sp.Mul(*(sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi) for z in variables))


@dataclass
class Pairs:
    """What cannot be judged line by line, kept until the derivation is complete."""

    scope: Scope
    findings: list[Finding]
    conditions: Sequence[sp.Basic]
    is_normal: bool  # the page says that it draws standard normals
    joints: list[tuple[Joint, Side]] = field(default_factory=list)
    samplers: dict[sp.Symbol, Topic] = field(default_factory=dict)
    pending: list[Equation] = field(default_factory=list)
    judged: set[sp.Symbol] = field(default_factory=set)

    def open(self, equation: Equation, ahead: Sequence[Equation]) -> bool:
        """Start a joint density. False if the equation holds no formula for it."""
        scope, variables = self.scope, arguments(equation.head)
        older = {v for joint, _ in self.joints for v in joint.variables} - set(variables)
        values = [(s, scope.attempt(s.value, keep=variables)) for s in equation.sides[1:]]
        usable = [
            (side, value) for side, value in values if value is not None and not value.has(*older)
        ]
        if not usable:
            return False
        side, formula = usable[0]
        solved = [e for e in ahead if e.head in formula.free_symbols and looks_constant(e.head)]
        constant = solved[0].head if solved and solved[0].sides[-1].value.is_number else None
        shape = formula.subs(constant, 1) if constant else formula
        options = list(self._readings(equation, shape, variables))
        joint = next((j for j in options if abs(j.mass - 1) < _MASS_GAP), options[0])
        if constant or side.relation == "propto":
            joint = options[0]
            factor = 1 / recognised(sp.Float(joint.mass), 1e-4)
            if constant:
                scope.define(
                    constant,
                    solved[0].sides[-1],
                    1 / factor if formula.has(1 / constant) else factor,
                )
            joint = replace(joint, formula=joint.formula * factor)
        scope.fixed |= joint.parameters
        scope.helpers[equation.head.name] = variables, joint.weight
        self.findings.append(self._mass(equation, side, joint))
        if 0 < joint.mass < 1e4:
            self.joints.append((joint, side))
        return True

    def _readings(self, equation: Equation, formula: Any, variables: Any) -> Iterator[Joint]:
        """The density on the region that is stated, and then on the usual ones."""

        def about(conditions: Sequence[sp.Basic]) -> list[sp.Basic]:
            renamed = [
                c.xreplace(
                    {
                        s: v
                        for s in c.free_symbols - formula.free_symbols
                        for v in variables
                        if same_letter(s, v)
                    }
                )
                for c in conditions
            ]
            return [c for c in renamed if c.has(*variables)]

        x, y = variables
        row, near = about(equation.guard), about(equation.conditions)
        regions = [row or about(equation.before) or near, near]
        if not row:
            radii = [sp.S.One, *(formula.free_symbols - {x, y})]
            regions += [near + [x > 0, y > 0], near + [x > 0, y > 0, x < 1, y < 1]]
            regions += [[x**2 + y**2 <= radius**2] for radius in radii if not near]
            regions += [[x > 0, y > 0, x + y < 1], about(self.conditions)]
        ends = {
            "r": [sp.oo, 1, *(formula.free_symbols - {x, y})],
            "theta": [2 * sp.pi, sp.pi, sp.pi / 2],
        }
        ends |= {"rho": ends["r"], "phi": ends["theta"][:2], "varphi": ends["theta"][:2]}
        if {stem(x), stem(y)} <= set(ends):
            boxes = [[x > 0, y > 0, x < a, y < b] for a, b in product(ends[stem(x)], ends[stem(y)])]
            has_both = all(sp.Tuple(*near).has(v) for v in variables)
            regions = regions[:2] if has_both else [near + box for box in boxes] + regions[:2]
        distinct = list(dict.fromkeys(map(tuple, regions)))
        yield from (Joint(formula, variables, region, self.conditions) for region in distinct)
        if stem(x) == "theta":  # a density by solid angle
            yield from (Joint(formula * sp.sin(x), variables, r, self.conditions) for r in distinct)

    def _mass(self, equation: Equation, side: Side, joint: Joint) -> Finding:
        if abs(joint.mass - 1) < _MASS_GAP:
            return side.finding("verified", "This gives a law of mass 1.")
        is_stated = all(sp.Tuple(*equation.conditions).has(v) for v in joint.variables)
        if not 0 < joint.mass < 1e4 or (joint.region and not is_stated):
            return side.finding("undecided", "No region was found on which this is a density.")

        def is_one(formula: sp.Expr) -> bool:
            value = self.scope.attempt(formula, keep=joint.variables)
            return value is not None and abs(replace(joint, formula=value).mass - 1) < 1e-4

        factor = 1 / recognised(sp.Float(joint.mass), 1e-4)
        scaled = [(side.value * factor, f"a factor of {plain(factor)} is missing")]
        mended = repair(side.value, is_one, joint.parameters, scaled * (not joint.parameters))
        return side.finding(
            "error",
            "The density does not integrate to 1 over its region.",
            counterexample=Counterexample.of(joint.at, round(joint.mass, 4), 1, "the mass"),
            correction=mended and sp.Eq(equation.head, mended.formula, evaluate=False),
            slip=mended and mended.slip,
        )

    def settle(self) -> None:
        """Judge the finished draws, and then the equations that waited for them."""
        written = dict(self.scope.definitions)
        for name, topic in self.samplers.items():
            self._judge([name], lambda values, law=topic.law: sampler_fault(law, values[0]))  # type: ignore[misc]
        for joint, outputs in self._targets():
            if not self._judge(outputs, joint.fault, joint):
                break
        mended, self.scope.definitions = self.scope.definitions, written
        for equation in self.pending:
            self._settle_pending(equation, mended)
        self.joints, self.samplers, self.pending = [], {}, []

    def is_complete(self) -> bool:
        return bool(self.samplers or any(self._targets()))

    def _drawn(self, name: sp.Symbol) -> sp.Expr | None:
        """The name's value, if that is a formula in uniforms."""
        value = self.scope.attempt(name) if self.scope.defined(name) else None
        inputs = self.scope.strangers(value, None) if value is not None else set()
        return value if inputs and all(map(self.scope.is_uniform, inputs)) else None

    def _targets(self) -> Iterator[tuple[Joint, list[sp.Symbol]]]:
        drawn = [name for name in self.scope.definitions if self._drawn(name) is not None]
        fresh = [name for name in drawn if name not in self.judged or name in self.samplers]
        plain_ones = [n for n in fresh if not self.scope.expand(n).free_symbols & self.scope.fixed]
        for letters in ("z", "n", "x y"):
            spare = [name for name in plain_ones if stem(name) in letters.split()]
            spare = list({name.name.lower(): name for name in spare}.values())[-2:]
            if spare:
                break
        for joint, _ in self.joints:
            named = [self.scope.defined(variable) for variable in joint.variables]
            if all(name in drawn for name in named):
                yield joint, named  # type: ignore[misc]
            elif len(spare) == 2 and stem(joint.variables[0]) in "xz":
                yield joint, spare
        is_cartesian = any(stem(joint.variables[0]) in "xz" for joint, _ in self.joints)
        if self.is_normal and len(spare) == 2 and not is_cartesian:
            pair = symbol("z_1"), symbol("z_2")
            yield Joint(standard_normal(*pair), pair), spare

    def _judge(
        self,
        outputs: list[sp.Symbol],
        test: Callable[[Any], Fault | None],
        joint: Joint | None = None,
    ) -> bool:
        scope = self.scope
        values = [self._drawn(name) for name in outputs]
        sides = [scope.definitions[name] for name in outputs]
        inputs = sp.Tuple(*(v for v in values if v is not None)).free_symbols
        known = joint.parameters if joint else self.samplers[outputs[0]].law.parameters
        if None in values or not inputs & scope.fixed <= known:
            self.findings += [s.finding("undecided", "The law of this is unclear.") for s in sides]
            return True
        steps = self._steps(outputs)
        self.judged.update(steps)
        fault = test(values)
        if fault is None:
            message = "This is part of a sampler with the stated law."
            self.findings += [
                scope.definitions[name].finding("verified", message) for name in steps
            ]
            return True
        start = min((side.line for _, side in self.joints), default=0)
        start = min([start, *(scope.definitions[name].line for name in steps)])
        earlier = [f.line for f in self.findings if f.kind == "error" and f.line >= start]
        if not earlier:
            earlier = [self._blame(outputs, steps, test, fault, joint)]
        flagged = {f.line for f in self.findings if f.kind in ("error", "inherited")}
        message = f"This follows from line {min(earlier)}, and inherits its error."
        self.findings += [
            s.finding("inherited", message)
            for s in sides
            if s.line > min(earlier) and s.line not in flagged
        ]
        return False

    def _steps(self, outputs: list[sp.Symbol]) -> list[sp.Symbol]:
        """The definitions that lead to the outputs, also where the page wrote one out in full."""
        scope = self.scope
        drawn = {n: value for n in scope.definitions if (value := self._drawn(n)) is not None}
        for output in outputs:
            side = scope.definitions[output]
            for name, value in drawn.items():
                if name not in outputs and value.args and scope.defined(name) == name:
                    own = scope.definitions[name].value
                    if not any(same_letter(s, o) for s in own.free_symbols for o in outputs):
                        side = replace(side, value=side.value.subs(value, name))
            scope.definitions[output] = side
        steps, queue = set(), list(outputs)
        while queue:
            steps.add(name := queue.pop())
            used = map(scope.defined, scope.definitions[name].value.free_symbols)
            queue += [other for other in used if other in drawn and other not in steps]
        return [name for name in drawn if name in steps]

    def _blame(
        self, outputs: list, steps: list, test: Callable, fault: Fault, joint: Joint | None
    ) -> int:
        """Find the one line whose small edit mends the whole, and report the fault there."""
        scope, written = self.scope, dict(self.scope.definitions)
        names = sp.Tuple(*(written[name].value for name in steps)).free_symbols | scope.fixed
        names |= {name for name in scope.uniforms if name.name[-1].isdigit()}
        verified = {finding.line for finding in self.findings if finding.kind == "verified"}
        solved = {n: t for t in scope.topics for n in steps if t.is_variable(n) and t.is_solved}
        inner = [name for name in steps if name not in outputs and name not in solved]
        groups = [[name] for name in [*inner[::-1], *outputs[::-1], *solved]]
        groups.insert(len(inner) + len(outputs), outputs)

        for group in groups:

            def is_right(new: sp.Tuple, group: list = group) -> bool:
                edited = {n: replace(written[n], value=v) for n, v in zip(group, new, strict=True)}
                scope.definitions = written | edited
                values = [self._drawn(name) for name in outputs]
                return (
                    None not in values
                    and not (joint.is_hopeless(values) if joint else is_far_off(self.samplers[outputs[0]].law, values[0]))
                    and not test(values)
                )

            formulas = sp.Tuple(*(written[name].value for name in group))
            if mended := repair(formulas, is_right, names - set(group), seconds=1.0):
                name, fixed = next(
                    (n, new)
                    for n, new in zip(group, mended.formula, strict=True)
                    if new != written[n].value
                )
                fix, slip = sp.Eq(name, fixed, evaluate=False), mended.slip
                break
        else:
            scope.definitions, fix, slip = written, None, None
            wrong = (
                o
                for i, o in enumerate(outputs)
                if joint and joint.marginal_is_wrong(i, scope.expand(o))
            )
            name = next(wrong, outputs[-1])
        side = written[name]
        if (
            name in solved
            and name not in outputs
            and side.line in verified
            and "the" not in (slip or "")
        ):
            if not (slip or "").count("stands for"):
                side, fault = (
                    solved[name].source,
                    ("This law does not lead to the joint density.", fault[1]),
                )
        self.findings.append(
            side.finding("error", fault[0], counterexample=fault[1], correction=fix, slip=slip)
        )
        return side.line

    def _settle_pending(self, equation: Equation, mended: dict[sp.Symbol, Side]) -> None:
        written = self.scope.definitions
        holds = self.holds(equation)
        self.scope.definitions = mended
        holds_mended = self.holds(equation) if mended != written else holds
        self.scope.definitions = written
        side = equation.sides[-1]
        if holds_mended:
            self.findings.append(side.finding("verified", "This agrees with the sampler."))
        elif holds:  # so the sampler's fault began here
            first = next(f for f in self.findings if f.kind == "error" and f.slip)
            if first.line > side.line:
                message = f"This follows from line {side.line}, and inherits its error."
                self.findings[self.findings.index(first)] = Finding(
                    first.line, "inherited", message, first.formula
                )
                self.findings.append(
                    replace(first, line=side.line, formula=side.finding("note", "").formula)
                )
        elif (
            any(map(is_substantial, equation.whole))
            or equation.row.display
            and self._is_known(equation)
        ):
            if (
                equation.row.display
                or any(map(self.scope.is_uniform, equation.whole.free_symbols))
                or equation.whole.has(sp.Integral)
            ):
                self.findings.append(side.finding("undecided", "This could not be checked."))

    def _is_known(self, equation: Equation) -> bool:
        return all(self.scope.attempt(side.value) is not None for side in equation.sides)

    def trial(self, *values: sp.Basic) -> Trial:
        fixed = sp.Tuple(*values).free_symbols & self.scope.fixed
        settings = settings_for(
            fixed, [c for c in self.conditions if c.free_symbols <= self.scope.fixed]
        )
        settings = {name: column[:3] for name, column in settings.items()}
        return Trial(settings, 3).covering(*values)

    def holds(self, equation: Equation) -> bool:
        values = [self.scope.attempt(side.value) for side in equation.sides]
        known = [value for value in values if value is not None]
        if len(known) < 2 or any(
            v is None and is_substantial(s.value)
            for v, s in zip(values, equation.sides, strict=True)
        ):
            return False
        return all(self._agree(known[0], other) for other in known[1:])

    def _agree(self, left: sp.Expr, right: sp.Expr) -> bool:
        """Equal, perhaps with 1 - U for U."""
        trial = self.trial(left, right)
        uniforms = [name for name in right.free_symbols if self.scope.is_uniform(name)][:3]
        flips = product(*([u, 1 - u] for u in uniforms))
        return any(
            trial.agrees(left, right.xreplace(dict(zip(uniforms, new, strict=True))))
            for new in flips
        )

    def judge_chain(self, equation: Equation, sides: Sequence[Side]) -> None:
        """Judge each side against the one before it, with no law to appeal to."""
        values = [(side, self.scope.attempt(side.value)) for side in sides]
        known = [(side, value) for side, value in values if value is not None]
        is_open = any(value is None and is_substantial(side.value) for side, value in values)
        for index, ((before, left), (side, right)) in enumerate(
            zip(known, known[1:], strict=False)
        ):
            trial = replace(self.trial(left, right), tolerance=side.tolerance or 1e-6)
            strangers = self.scope.strangers(sp.Tuple(left, right), None)
            is_sure = (index or sides[0] is not equation.sides[0]) and all(
                map(self.scope.is_uniform, strangers)
            )
            is_sure = (
                is_sure
                or has_calculus(before.value)
                and not strangers - left.free_symbols
                and not strangers - right.free_symbols
            )
            outcome = self._agree(left, right) or trial.decide(left, right)
            if outcome is True or index and self._agree(known[0][1], right):
                self.findings.append(side.finding("verified", "This equals what stands before it."))
            elif isinstance(outcome, Counterexample) and is_sure:

                def is_right(new: sp.Expr, left: sp.Expr = left) -> bool:
                    value = self.scope.attempt(new)
                    return value is not None and self.trial(left, value).agrees(left, value)

                mended = repair(side.value, is_right, left.free_symbols | right.free_symbols)
                fix = sp.Eq(
                    before.value, mended.formula if mended else recognised(left), evaluate=False
                )
                message = "This does not equal what stands before it."
                self.findings.append(
                    side.finding(
                        "error",
                        message,
                        counterexample=outcome,
                        correction=fix,
                        slip=mended and mended.slip,
                    )
                )
            else:
                is_open = True
        if is_open:
            self.pending.append(replace(equation, sides=list(sides)))
