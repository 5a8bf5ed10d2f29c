"""Code for one variable: its closed form where that is right in the target, or else a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import sympy as sp

from derive.arithmetic.program import Program
from derive.code import routines
from derive.code.accuracy import Trial, mass_out_of_range, quantile_error
from derive.code.branches import lopsided
from derive.code.densities import References, densities, log_densities
from derive.code.extremes import extremes
from derive.code.header import Made
from derive.code.listing import Part, Table
from derive.code.routines import Domain, Formula
from derive.code.tables import Lookup, continuous_lookup
from derive.code.typical import typical_values
from derive.code.writer import Unfit, Writer
from derive.density import Values
from derive.errors import Error
from derive.render import plain
from samplers.law import Law

_FEWER = 12  # at extreme values, only one probability in so many is measured
_NEGLIGIBLE = 4e-15  # an error that is worth accepting for speed
DEEP_TAILS = "A tail between 0 and 2^-53 gives the quantile at 2^-53."


@dataclass(frozen=True)
class Solution:
    """A quantile formula with its tables, if it has any, and its error against the references."""

    formula: Formula
    tables: tuple[Table, ...]
    references: References
    how: str
    error: float
    notes: tuple[str, ...] = ()


class Univariate(Writer):
    discrete: ClassVar[bool] = False

    def write(self) -> Made:
        try:
            solution = self.solve()
        except Unfit as unfit:
            raise unfit.refusal(self.free) from None
        solution = self.finished(self.limited(solution) if self.free else solution)
        formula, notes = solution.formula, [*solution.notes, *self.notes(solution)]
        parts = [*solution.tables, *self.around(formula)]
        if self.target.language.has_densities:
            more, error = self.densities(self.domain(formula), solution.references)
            parts += more
            if not any(part.name == "logpdf" for part in more):
                notes.append("The density is left out, as no formula for it was accurate here.")
            elif error > self.target.tolerance:
                notes.append(f"The density is off by up to {error:.0e}.")
        listing = self.target.link(
            parts,
            self.built_in,
            parameters=self.free,
            ignored=self.ignored,
            drawing="pair" if self.normal else "single",
            whole=self.is_whole(),
        )
        method = "Box-Muller for draws; quantiles" if self.normal else "inversion"
        points = tuple(values for values, _ in solution.references)
        return Made(
            listing,
            f"{method} {solution.how}",
            solution.error,
            points,
            formula.conditions,
            (*notes,),
        )

    def solve(self) -> Solution:
        try:
            return self.closed()
        except Unfit as unfit:
            if not self.is_fixed:
                raise
            return self.tabulated(unfit.reason)

    @property
    def is_fixed(self) -> bool:
        """Whether it is one distribution, which a table can hold."""
        return not self.free

    @cached_property
    def law(self) -> Law:
        return self.recipe.law(self.given)

    @property
    def variable(self) -> sp.Symbol:
        return self.recipe.density.variable

    @property
    def normal(self) -> tuple[sp.Expr, sp.Expr] | None:
        return getattr(self.recipe, "normal", None)

    def formula(self) -> Formula:
        if (forms := self.recipe.forms) is None:
            raise Unfit("no closed form was found")
        return Formula(forms.quantile, forms.u, forms.v, forms.ends, forms.conditions)

    def lookup(self) -> Lookup:
        return continuous_lookup(self.law, self.target.tolerance, self.target.dtype, "table")

    def closed(self) -> Solution:
        formula = self.formula()
        formula = replace(formula, conditions=self.open_conditions(formula.conditions))
        trial = self.trial(self.around(formula))
        references = self.references(formula)
        error = self.error_of(trial, references)
        if not error <= self.target.tolerance:
            fault = f"is off by {error:.0e}" if error < 0.5 else "loses all its digits in a tail"
            raise Unfit(f"in {self.target.dtype.name} the closed form {fault}", error)
        return self.quickest(Solution(formula, (), references, "in closed form", error))

    def quickest(self, solution: Solution) -> Solution:
        # On arrays both branches are computed anyway, and float32 has no digits to spare.
        if self.target.language.vectorised or self.target.dtype != np.float64:
            return solution
        allowed = min(max(4 * solution.error, _NEGLIGIBLE), self.target.tolerance)
        for program in lopsided(solution.formula.program, solution.formula.u):
            formula = replace(solution.formula, program=program)
            error = self.error_of(self.trial(self.around(formula)), solution.references)
            if error <= allowed:
                return replace(solution, formula=formula, error=error)
        return solution

    def limited(self, solution: Solution) -> Solution:
        """The solution with what is known of it at extreme values of its arguments."""
        formula, target = solution.formula, self.target
        trial = self.trial(self.around(formula))

        def error_at(values: Values) -> float:
            values = {
                **values,
                **{s: values[s].astype(target.dtype).astype(float) for s in self.free},
            }
            try:
                return self.error_of(trial, [(values, self.recipe.law(values))], _FEWER)
            except Error:
                return 0.0  # nothing to measure against

        ordinary = solution.references[0][0]
        worst, limits = extremes(
            error_at, ordinary, self.free, formula.conditions, target.tolerance
        )
        notes, listed = [], ", ".join(map(plain, limits))
        if worst > target.tolerance:
            notes.append(f"At extreme values of the parameters, the error grows to {worst:.0e}.")
        if limits and len(self.free) == 1:
            formula = replace(formula, conditions=(*formula.conditions, *limits))
            notes.append(f"The formula fails unless {listed}; build a more extreme value in.")
        elif limits:  # each moves with the other parameters, so none can be a guard
            notes.append(
                f"With the other parameters near 1, it fails unless {listed}"
                "; build more extreme values in."
            )
        return replace(solution, formula=formula, notes=tuple(notes))

    def error_of(self, trial: Trial, references: References, stride: int = 1) -> float:
        return max(
            quantile_error(trial, law, [values[s] for s in self.free], self.discrete, stride)
            for values, law in references
        )

    def references(self, formula: Formula) -> References:
        if not self.free:
            return [(self.given, self.law)]
        found = []
        for values in typical_values(
            [formula.program], self.free, self.given, formula.conditions, self.target.dtype
        ):
            try:
                found.append((values, self.recipe.law(values)))
            except Error:
                continue  # nothing to measure against at these values
        if not found:
            raise Unfit("no values were found at which to check the closed form")
        return found

    def tabulated(self, reason: str) -> Solution:
        law, lookup, target = self.law, self.lookup(), self.target
        ends = sp.Float(float(law.lower)), sp.Float(float(law.upper))
        inside = all(table.stepped for table in lookup.tables)
        formula = Formula(
            lookup.formula, lookup.u, lookup.v, ends, self.open_conditions(()), inside
        )
        references = self.references(formula)
        error = self.error_of(self.trial([*lookup.tables, *self.around(formula)]), references)
        if not error <= target.tolerance:
            raise Error(
                "accuracy",
                f"In {target.dtype.name} the table is off by {error:.0e}, more than the tolerance "
                f"of {target.tolerance:g}. Accept that with tolerance={2 * error:.0e}.",
            )
        how = f"by {lookup.description}" + (reason and f", as {reason}")
        return Solution(formula, lookup.tables, references, how, error)

    def domain(self, formula: Formula) -> Domain:
        return Domain(self.free, formula.conditions, *formula.ends)

    def around(self, formula: Formula) -> list[Part]:
        parts: list[Part] = [routines.quantile("quantile", formula, self.free, self.variable)]
        parts += routines.inverses(self.free)
        if self.normal:
            return [*parts, *routines.box_muller(*self.normal, self.domain(formula), self.target)]
        return [*parts, routines.draw(self.free, self.target)]

    def finished(self, solution: Solution) -> Solution:
        """What is printed, where that differs from what was measured."""
        return solution

    def is_whole(self) -> bool:
        return False

    def notes(self, solution: Solution) -> list[str]:
        notes = []
        if solution.tables and not self.free:
            table, ends = solution.tables[0], list(map(float, solution.formula.ends))
            if not (table.stepped and [table.rows.min(), table.rows.max()] == ends):
                notes.append(DEEP_TAILS)
        if not self.free and (lost := mass_out_of_range(self.law, self.target.dtype)) > 1e-9:
            notes.append(
                f"A share {lost:.2g} of the draws lies beyond the range of "
                f"{self.target.dtype.name}, and rounds to 0 or to infinity."
            )
        return notes

    def log_densities(self) -> Iterator[Program]:
        if self.recipe.forms:
            yield self.recipe.forms.logpdf
        if not self.free:
            yield from log_densities(
                self.recipe.density.formula, self.variable, self.built_in, self.law
            )

    def densities(self, domain: Domain, references: References) -> tuple[list[Part], float]:
        forms = None if self.discrete else self.recipe.forms
        tails = (forms.cdf, forms.sf) if forms else None
        logs = self.log_densities()
        return densities(logs, tails, self.variable, domain, self.built_in, references, self.target)
