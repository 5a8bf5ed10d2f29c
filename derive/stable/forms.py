"""The stable forms of a solved density: one program each for the quantile, the tails and the log."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from derive.arithmetic.floats import EPSILON, evaluate
from derive.arithmetic.program import Program
from derive.region import Region
from derive.stable.identities import call
from derive.stable.lines import merged, program
from derive.stable.rewrite import Anchor, Rewriter
from derive.stable.trial import NUDGE, Group, Trial
from derive.symbolic.cases import Case, Cases
from derive.symbolic.solution import by_cases
from derive.symbolic.span import Span, Witness
from derive.symbolic.tidy import tidy

TAILS = np.array(
    [1e-100, 1e-30, 1e-16, 1e-12, 1e-8, 1e-5, 1e-3, 0.02, 0.07, 0.16, 0.27, 0.38, 0.47]
)
_PARAMETER_POINTS = 48


def stable_quantile(quantile: sp.Expr, levels: Span, v: sp.Symbol, region: Region) -> sp.Expr:
    """A formula in u, rewritten in u and v = 1 - u for each half of the range of `levels`."""
    u, few = levels.variable, _few(region)

    def trial(small: sp.Symbol, large: sp.Symbol) -> Trial:
        tails = TAILS[:, None], (1 + NUDGE) * TAILS[:, None]
        inputs, nudged = ({small: tail, large: (1 - tail, EPSILON)} for tail in tails)
        return Trial.on({**few.columns, **inputs}, nudged, np.ones((len(TAILS), few.size), bool))

    lower = Rewriter(Anchor(levels, sp.S.Zero, u, v), trial(u, v), {})
    upper = Rewriter(Anchor(levels, sp.S.One, -v, v), trial(v, u), lower.constants)
    first, second = lower(quantile), upper(quantile)
    for form, other, its in ((first, second, upper.trial), (second, first, lower.trial)):
        if its.loss(form) <= its.loss(other) + 0.01 and its.agree(form, other):
            return form
    return merged(first, sp.Le(u, sp.S.Half), second)


def _few(region: Region) -> Region:
    return region.subset(np.unique(np.linspace(0, region.size - 1, _PARAMETER_POINTS).astype(int)))


@dataclass(frozen=True)
class Forms:
    """`quantile` takes both u and v = 1 - u, each to full relative precision."""

    solved: Cases
    v: sp.Symbol
    conditions: tuple[sp.Basic, ...]

    @property
    def u(self) -> sp.Symbol:
        return self.solved.main.solution.u

    @property
    def x(self) -> sp.Symbol:
        return self.solved.main.solution.variable

    @cached_property
    def quantile(self) -> Program:
        def of(case: Case) -> sp.Expr:
            levels = _witness_span(case).over(self.u, 0, 1)
            return stable_quantile(case.solution.quantile, levels, self.v, case.region)

        return self._program(of)

    @cached_property
    def cdf(self) -> Program:
        return self._program(lambda case: self._in_x(case, case.solution.cdf, upper=False))

    @cached_property
    def sf(self) -> Program:
        return self._program(lambda case: self._in_x(case, _survival(case), upper=True))

    @cached_property
    def logpdf(self) -> Program:
        return self._program(lambda case: self._in_x(case, _log_density(case), upper=False))

    @cached_property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        """Of the stretch that holds the mass."""
        pieces = [case.solution.pieces for case in self.solved.cases]
        return self.solved.joined([p[0].lower for p in pieces]), self.solved.joined(
            [p[-1].upper for p in pieces]
        )

    def _program(self, of: Callable[[Case], sp.Expr]) -> Program:
        form = self.solved.joined([of(case) for case in self.solved.cases])
        return program(form, {self.x, self.u, self.v, *self.solved.main.region.columns})

    @np.errstate(all="ignore")
    def _in_x(self, case: Case, formula: sp.Expr, upper: bool) -> sp.Expr:
        span, few = _witness_span(case), _few(case.region)
        tails = np.concatenate([TAILS, 1 - TAILS])[:, None]
        x = evaluate(
            self.quantile,
            {
                **few.columns,
                **self._special(case, few),
                self.u: tails,
                self.v: np.roll(tails, len(TAILS)),
            },
        )
        x = np.concatenate(
            [
                np.broadcast_to(x, (len(tails), few.size)),
                100 * np.broadcast_to(x, (len(tails), few.size))[:: len(TAILS)],
            ]
        )
        room = np.minimum(x - few.values(span.start), few.values(span.end) - x)
        end = span.end if upper else span.start
        anchor = Anchor(span, end, Group(self.x - end) if end != 0 else self.x)
        nudged = {self.x: x + NUDGE * np.minimum(abs(x), room)}
        return Rewriter(anchor, Trial.on({**few.columns, self.x: x}, nudged, room > 0), {})(formula)

    @staticmethod
    def _special(case: Case, few: Region) -> dict[sp.Symbol, np.ndarray]:
        return {case.when.lhs: few.values(case.when.rhs)} if isinstance(case.when, sp.Eq) else {}


def _witness_span(case: Case) -> Span:
    solution = case.solution
    witness = Witness(solution.witness.point)
    return Span(solution.variable, solution.pieces[0].lower, solution.pieces[-1].upper, witness)


def _survival(case: Case) -> sp.Expr:
    cdf, span = case.solution.cdf, _witness_span(case)
    branches = cdf.args if isinstance(cdf, sp.Piecewise) else [(cdf, sp.true)]
    return by_cases([(tidy(1 - value, span), condition) for value, condition in branches])


def _log_density(case: Case) -> sp.Expr:
    solution, branches = case.solution, []
    for piece, after in zip(solution.pieces, [*solution.pieces[1:], None], strict=True):
        value = _logarithm(piece.formula / solution.mass, case)
        branches.append((value, solution.variable < piece.upper if after else sp.true))
        if after and after.lower != piece.upper:
            branches.append((-sp.oo, solution.variable < after.lower))
    return by_cases(branches)


def _logarithm(product: sp.Expr, case: Case) -> sp.Expr:
    """As a sum, so that it is finite where the density underflows."""
    base, exponent = product.as_base_exp()
    if product.is_Mul:
        return sp.Add(*(_logarithm(factor, case) for factor in product.args))
    if base is sp.E:
        return exponent
    if exponent != 1 and not product.is_Rational:
        return exponent * _logarithm(base, case)
    if isinstance(base, sp.gamma):
        return call(sp.loggamma, base.args[0])
    if not base.free_symbols:
        return sp.log(abs(base))
    positive = len(case.alternatives) == 1 and _witness_span(case).peek(base) > 0
    return call(sp.log, base if positive and not base.is_Symbol else call(sp.Abs, base))
