"""Code for a mass function: a formula on the integers, or a table of outcomes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from numbers import Real

import numpy as np
import sympy as sp

from derive.arithmetic.program import Program
from derive.code.densities import log_densities
from derive.code.failures import Judge, Standard, standard_of
from derive.code.integers import integer_lookup
from derive.code.listing import Part, Routine, Table, call, cases, local
from derive.code.routines import Formula
from derive.code.tables import DEEPEST, Lookup
from derive.code.univariate import Solution, Univariate
from derive.code.writer import Unfit

_MOST_ARGUED = 64  # outcomes, where the weights depend on arguments


class Mass(Univariate):
    discrete = on_integers = True

    def formula(self) -> Formula:
        if (forms := self.recipe.forms) is None:
            raise Unfit("no closed form was found")
        smooth = self.recipe.smooth.forms
        lower, upper = smooth.ends
        # The least outcome is an end of the support, which every quantile is kept within.
        whole = replace(smooth.quantile, result=call("ceil", smooth.quantile.result))
        ends = sp.floor(lower) + 1, sp.ceiling(upper)
        counts = [end for end in (upper, lower + 1) if end.free_symbols]
        are_whole = (sp.Eq(end, sp.floor(end, evaluate=False), evaluate=False) for end in counts)
        return Formula(whole, forms.u, forms.v, ends, (*forms.conditions, *are_whole))

    def standard(self) -> Standard:
        return standard_of(self.recipe.smooth.forms)

    def judge(self, formula: Formula) -> Judge:
        """Of the real quantile, in which an error shows that rounding up would mostly hide."""
        real = replace(formula.program, result=formula.program.result.args[0])
        return super().judge(replace(formula, program=real, ends=self.standard().ends))

    def lookup(self) -> Lookup:
        return integer_lookup(self.law, self.target, may_smooth=True)

    def is_whole(self) -> bool:
        deepest = np.array([DEEPEST])
        return not self.free and _fit_int32(np.append(self.law.ppf(deepest), self.law.isf(deepest)))

    def log_densities(self) -> Iterator[Program]:
        k = self.variable
        formula = self.recipe.density.formula if self.recipe.pmf is None else self.recipe.pmf
        normalised = self.recipe.pmf is not None
        if normalised or not self.free:
            for program in log_densities(
                formula, k, self.built_in, None if normalised else self.law
            ):
                whole = cases(
                    (program.result, sp.Eq(k, sp.floor(k), evaluate=False)), otherwise=-sp.oo
                )
                yield replace(program, result=whole)


class Outcomes(Univariate):
    """The law is on the places of the outcomes, so the code is measured on those."""

    discrete = True

    @property
    def numbers(self) -> np.ndarray:
        """What the code returns for each outcome: itself, or the place of a label."""
        outcomes = self.recipe.outcomes
        return np.arange(len(outcomes), dtype=float) if self.labelled else np.array(outcomes, float)

    @property
    def labelled(self) -> bool:
        return any(isinstance(o, bool) or not isinstance(o, Real) for o in self.recipe.outcomes)

    def formula(self) -> Formula:
        if not self.free:
            raise Unfit("")
        if len(self.recipe.weights) > _MOST_ARGUED:
            raise Unfit(f"the table has more than {_MOST_ARGUED} outcomes")
        weights = list(map(sp.S, self.recipe.weights))
        u, v, total, lower, upper = map(local, ["u", "v", "total", "lower", "upper"])
        below, above = list(accumulate(weights)), list(accumulate(weights[:0:-1]))[::-1]
        last = len(weights) - 1
        lines = (
            (total, below[-1]),
            (lower, cases(*((i, u * total <= below[i]) for i in range(last)), otherwise=last)),
            (upper, cases(*((i, v * total >= above[i]) for i in range(last)), otherwise=last)),
        )
        program = Program(lines, cases((lower, u <= v), otherwise=upper))
        conditions = (*(weight >= 0 for weight in weights), below[-1] > 0)
        return Formula(program, u, v, (sp.S.Zero, sp.S(last)), conditions, inside=True)

    def standard(self) -> Standard:
        k, weights = self.variable, list(map(sp.S, self.recipe.weights))
        total, places = local("total"), range(len(weights) - 1)

        def tail(sums: Iterable[sp.Expr]) -> Program:
            steps = [(part, k < place + 1) for place, part in zip(places, sums, strict=False)]
            lines = (total, sp.Add(*weights)), (mass := local("mass"), cases(*steps, otherwise=0))
            return Program(lines, mass / total)

        cdf, sf = tail(accumulate(weights)), tail(list(accumulate(weights[:0:-1]))[::-1])
        ends = sp.S.Zero, sp.S(len(places))
        return Standard(k, k, k, None, cdf, sf, ends, lambda values: True, tuple(places) or (0,))

    def lookup(self) -> Lookup:
        return integer_lookup(self.law, self.target, may_smooth=False)

    def is_whole(self) -> bool:
        return not self.free and _fit_int32(self.numbers)

    def finished(self, solution: Solution) -> Solution:
        numbers, formula = self.numbers, solution.formula
        formula = replace(formula, ends=tuple(sp.Float(numbers[int(end)]) for end in formula.ends))
        tables = [replace(table, rows=numbers[table.rows.astype(int)]) for table in solution.tables]
        places = np.arange(len(numbers), dtype=float)
        if not tables and not np.array_equal(numbers, places):
            tables = [Table("outcome", places[:-1], numbers[:, None], "The outcome at a place.")]
            program = replace(formula.program, result=call("outcome", formula.program.result))
            formula = replace(formula, program=program)
        return replace(solution, formula=formula, tables=tuple(tables))

    @property
    def variable(self) -> sp.Symbol:
        return self.recipe.variable

    def densities(self, solution: Solution) -> tuple[list[Part], list[str]]:
        k, numbers = self.recipe.variable, self.numbers
        if self.free:
            weights = list(map(sp.S, self.recipe.weights))
            weight = cases(*zip(weights, (sp.Eq(k, x) for x in numbers), strict=True), otherwise=0)
            body = cases(
                solution.formula.domain(self.free).refusal(),
                otherwise=call("log", weight / sp.Add(*weights)),
            )
            return [Routine("logpdf", (k, *self.free), Program((), body))], []
        places = np.arange(float(self.law.lower), float(self.law.upper) + 1)
        numbers = numbers[places.astype(int)]
        edges = np.append(numbers[:-1], np.inf)
        body = cases((call("log_mass", k), sp.Eq(k, call("next", k))), otherwise=-sp.oo)
        return [
            Table(
                "next", edges, np.append(numbers, np.inf)[:, None], "The outcome at or above key."
            ),
            Table("log_mass", edges, np.append(self.law.logpdf(places), 0)[:, None]),
            Routine("logpdf", (k,), Program((), body)),
        ], []

    def notes(self, solution: Solution) -> list[str]:
        notes = super().notes(solution)
        if not self.labelled:
            return notes
        labels = ", ".join(
            f"{place} for {label!r}" for place, label in enumerate(self.recipe.outcomes)
        )
        return [*notes, f"It gives the place of an outcome, in the order given: {labels}."]


def _fit_int32(numbers: np.ndarray) -> bool:
    return bool(np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**30)))
