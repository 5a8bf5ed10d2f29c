"""The stable forms of a distribution on one range, each measured from the end that it serves."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import sympy as sp

from derive.arithmetic.floats import EPSILON, evaluate
from derive.region import Region
from derive.stable.lines import merged, program
from derive.stable.rewrite import Anchor, Rewriter
from derive.stable.trial import NUDGE, Group, Trial
from derive.symbolic.solution import by_cases
from derive.symbolic.span import Span
from derive.symbolic.tidy import tidy
from samplers.law import Array

_TAILS = np.array(
    [1e-100, 1e-30, 1e-16, 1e-12, 1e-8, 1e-5, 1e-3, 0.02, 0.07, 0.16, 0.27, 0.38, 0.47]
)[:, None]
_PARAMETER_POINTS = 48
_EXTREMES = (-3000, -1e-3, 1e-3, 3000)
_BESIDE = np.array([1e-3, -1e-5, 1e-7, -1e-9, 1e-11, -1e-13])


@dataclass(frozen=True)
class Stretch:
    """A CDF that rises from 0 to 1 along `span`, and its quantile in u. v stands for 1 - u."""

    span: Span
    textbook_cdf: sp.Expr
    textbook_quantile: sp.Expr
    u: sp.Symbol
    v: sp.Symbol
    region: Region
    special: tuple[sp.Basic, ...] = ()  # values, such as g = 0, near which digits tend to cancel
    constants: dict[sp.Expr, sp.Expr] = field(default_factory=dict)

    @cached_property
    def quantile(self) -> sp.Expr:
        lower, upper = self._in_levels(upper=False), self._in_levels(upper=True)
        first, second = lower(self.textbook_quantile), upper(self.textbook_quantile)
        for form, other, its in ((first, second, upper.trial), (second, first, lower.trial)):
            if its.loss(form) <= its.loss(other) + 0.01 and its.agree(form, other):
                return form
        return merged(first, sp.Le(self.u, sp.S.Half), second)

    @property
    def cdf(self) -> sp.Expr:
        return self.in_x(self.textbook_cdf)

    @property
    def sf(self) -> sp.Expr:
        cdf = self.textbook_cdf
        branches = cdf.args if isinstance(cdf, sp.Piecewise) else [(cdf, sp.true)]
        survival = by_cases([(tidy(1 - value, self.span), holds) for value, holds in branches])
        return self.in_x(survival, upper=True)

    def constant(self, formula: sp.Expr) -> sp.Expr:
        """The stable form of a formula in the parameters alone."""
        return self._in_levels(upper=False)(formula)

    @np.errstate(all="ignore")
    def in_x(self, formula: sp.Expr, upper: bool = False) -> sp.Expr:
        span, x, few = self.span, self._places, self._few
        room = np.minimum(x - few.values(span.start), few.values(span.end) - x)
        end = span.end if upper else span.start
        anchor = Anchor(span, end, Group(span.variable - end) if end != 0 else span.variable)
        nudged = {span.variable: x + NUDGE * np.minimum(abs(x), room)}
        trial = Trial.on({**few.columns, span.variable: x}, nudged, room > 0)
        return Rewriter(anchor, trial, self.constants)(formula)

    def _in_levels(self, upper: bool) -> Rewriter:
        small, large = (self.v, self.u) if upper else (self.u, self.v)
        inputs, nudged = (
            {small: t, large: (1 - t, EPSILON)} for t in (_TAILS, (1 + NUDGE) * _TAILS)
        )
        everywhere = np.ones((len(_TAILS), self._few.size), bool)
        anchor = Anchor(
            self.span.over(self.u, 0, 1), sp.Integer(upper), -small if upper else small, self.v
        )
        return Rewriter(
            anchor, Trial.on({**self._few.columns, **inputs}, nudged, everywhere), self.constants
        )

    @cached_property
    def _few(self) -> Region:
        spread = np.linspace(0, self.region.size - 1, _PARAMETER_POINTS)
        extremes = [
            np.argmin(abs(column - value))
            for column in self.region.columns.values()
            for value in _EXTREMES
        ]
        few = self.region.subset(np.unique([*spread.astype(int), *extremes]))
        parts = [few.columns]
        for name, value in (equation.args for equation in self.special):
            near = few.subset(slice(len(_BESIDE)))
            parts.append({**near.columns, name: near.values(value) + _BESIDE[: near.size]})
        columns = {name: np.concatenate([part[name] for part in parts]) for name in few.columns}
        return Region(columns, len(next(iter(columns.values()), [0])))

    @cached_property
    def _places(self) -> Array:
        """Quantiles from tail to tail, and points far beyond, where a formula may overflow."""
        levels = {self.u: np.vstack([_TAILS, 1 - _TAILS]), self.v: np.vstack([1 - _TAILS, _TAILS])}
        inputs = {**self._few.columns, **levels}
        x = evaluate(program(self.quantile, inputs), inputs) + np.zeros(self._few.size)
        return np.vstack([x, 100 * x[:: len(_TAILS)]])
