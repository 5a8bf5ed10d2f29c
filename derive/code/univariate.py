"""Code for one variable: its closed form where that is right in the target, or else a table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import sympy as sp

from derive.arithmetic.program import Program
from derive.code import routines
from derive.code.accuracy import mass_out_of_range, quantile_error
from derive.code.branches import lopsided
from derive.code.certify import Certificate, certificate, require_promised
from derive.code.densities import References, log_densities
from derive.code.distribution import certified_density, certified_tails
from derive.code.failures import Judge, Standard, standard_of
from derive.code.guards import Limits
from derive.code.header import Made
from derive.code.listing import Part, Table, Tails
from derive.code.routines import Formula
from derive.code.tables import DEEPEST, Lookup, continuous_lookup
from derive.code.writer import Unfit, Writer
from derive.density import Values
from derive.errors import Error
from samplers.law import Law

_NEGLIGIBLE = 4e-15  # an error that is worth accepting for speed
_WIDER = (10, 1000)  # times the tolerance
DEEP_TAILS = "A uniform below 2^-53 counts as 0."


@dataclass(frozen=True)
class Solution:
    """A quantile formula with its tables, if it has any, and its error against the references."""

    formula: Formula
    tables: tuple[Table, ...]
    references: References
    how: str
    error: float


class Univariate(Writer):
    discrete: ClassVar[bool] = False
    on_integers: ClassVar[bool] = False

    def write(self) -> Made:
        try:
            solution = self.solve(self.certified)
        except Unfit as unfit:
            raise unfit.refusal(self.free) from None
        solution = self.finished(solution)
        formula, notes = solution.formula, self.notes(solution)
        parts = [*solution.tables, *self.around(formula)]
        tails = Tails(formula.limits.reach, self.has_atoms(), self.discrete, self.on_integers)
        if self.target.language.has_densities:
            density, remarks = self.densities(solution)
            pair, reach = certified_tails(self, solution)
            parts, notes = [*parts, *density, *pair], notes + remarks
            tails = replace(tails, formula_reach=reach)
        listing = self.target.link(
            parts,
            self.built_in,
            parameters=self.free,
            ignored=self.ignored,
            drawing="pair" if self.normal else "single",
            whole=self.is_whole(),
            tails=tails,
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
            formula.limits,
        )

    def solve(self, closed: Callable[[], Solution] | None = None) -> Solution:
        try:
            return (closed or self.closed)()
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

    def standard(self) -> Standard:
        return standard_of(self.recipe.forms)

    def measured(self, formula: Formula, references: References) -> Solution:
        """The formula with its error against the verified law."""
        error = self.error_of(formula, references)
        if not error <= self.target.tolerance:
            fault = f"is off by {error:.0e}" if error < 0.5 else "loses all its digits in a tail"
            raise Unfit(f"in {self.target.dtype.name} the closed form {fault}", error)
        return Solution(formula, (), references, "in closed form", error)

    def judge(self, formula: Formula) -> Judge:
        """Of the bare formula, so that a NaN is always a failure and never a guard."""
        bare = replace(formula, conditions=(), limits=Limits())
        trial = self.trial([routines.quantile("quantile", bare, self.free, self.variable)])
        tolerance = self.target.tolerance
        return Judge(trial, "quantile", self.standard(), self.free, self.built_in, tolerance)

    def open_formula(self) -> Formula:
        formula = self.formula()
        return replace(formula, conditions=self.open_conditions(formula.conditions))

    def closed(self) -> Solution:
        """The closed form, as measured at a handful of values only."""
        formula = self.open_formula()
        return self.quickest(self.measured(formula, self.references(formula)), lambda other: True)

    def certified(self) -> Solution:
        """The closed form, within the limits that keep it right at all values."""
        formula = self.open_formula()
        require_promised(self, formula.conditions, self.law_at)
        found = self.certificate(formula)
        references = self.laws_at(found.examples) if self.free else self.references(formula)
        solution = self.measured(replace(formula, limits=found.limits), references)
        return self.quickest(solution, lambda other: found.covers(self.judge(other)))

    def certificate(self, formula: Formula) -> Certificate:
        """Where there is none, the refusal names a wider tolerance that has one."""
        judge, claim = (
            self.judge(formula),
            (formula.program, formula.conditions, self.recipe.assumed),
        )
        try:
            return certificate(judge, *claim)
        except Unfit as unfit:
            for wider in (float(f"{factor * judge.tolerance:.0e}") for factor in _WIDER):
                with suppress(Unfit):
                    if unfit.error is None and wider < 0.01:
                        certificate(replace(judge, tolerance=wider), *claim)
                        unfit.error = wider / 2
            raise

    def quickest(self, solution: Solution, is_right: Callable[[Formula], bool]) -> Solution:
        # On arrays both branches are computed anyway, and float32 has no digits to spare.
        if self.target.language.vectorised or self.target.dtype != np.float64:
            return solution
        allowed = min(max(4 * solution.error, _NEGLIGIBLE), self.target.tolerance)
        for program in lopsided(solution.formula.program, solution.formula.u):
            formula = replace(solution.formula, program=program)
            error = self.error_of(formula, solution.references)
            if error <= allowed and is_right(formula):
                return replace(solution, formula=formula, error=error)
        return solution

    def error_of(self, formula: Formula, references: References, *tables: Table) -> float:
        trial, overflows = self.trial([*tables, *self.around(formula)]), formula.limits.overflows
        return max(
            quantile_error(trial, law, [values[s] for s in self.free], self.discrete, overflows)
            for values, law in references
        )

    def references(self, formula: Formula) -> References:
        return [(self.given, self.law)]

    def law_at(self, example: Values) -> tuple[Values, Law]:
        values = {**self.given, **{s: np.asarray(value) for s, value in example.items()}}
        return values, self.recipe.law(values)

    def laws_at(self, examples: Sequence[Values]) -> References:
        found = []
        for example in examples:
            with suppress(Error):  # nothing to measure against at these values
                found.append(self.law_at(example))
        if not found:
            raise Unfit("no values were found at which to check the closed form")
        return found

    def tabulated(self, reason: str) -> Solution:
        law, lookup, target = self.law, self.lookup(), self.target
        ends = sp.Float(float(law.lower)), sp.Float(float(law.upper))
        inside = all(table.stepped for table in lookup.tables)
        rows = lookup.tables[0].rows
        # A list that holds an end of the support serves every tail on that side.
        listed = inside and rows.min() == law.lower, inside and rows.max() == law.upper
        limits = Limits(reach=tuple(0.0 if whole else lookup.reach for whole in listed))
        formula = Formula(
            lookup.formula, lookup.u, lookup.v, ends, self.open_conditions(()), inside, limits
        )
        references = self.references(formula)
        error = self.error_of(formula, references, *lookup.tables)
        if not error <= target.tolerance:
            raise Error(
                "accuracy",
                f"In {target.dtype.name} the table is off by {error:.0e}, more than the tolerance "
                f"of {target.tolerance:g}. Accept that with tolerance={2 * error:.0e}.",
            )
        how = f"by {lookup.description}" + (reason and f", as {reason}")
        return Solution(formula, lookup.tables, references, how, error)

    def around(self, formula: Formula) -> list[Part]:
        parts: list[Part] = [routines.quantile("quantile", formula, self.free, self.variable)]
        parts += routines.inverses(self.free)
        if self.normal:
            return [
                *parts,
                *routines.box_muller(*self.normal, formula.domain(self.free), self.target),
            ]
        return [*parts, routines.draw(self.free, self.target, formula.limits.reach[0])]

    def finished(self, solution: Solution) -> Solution:
        """What is printed, where that differs from what was measured."""
        return solution

    def has_atoms(self) -> bool:
        if self.discrete:
            return True
        if forms := self.recipe.forms:
            return bool(forms.atoms)
        if not hasattr(self.recipe, "definition"):  # only a CDF or its like can hold one
            return False
        ends = np.nan_to_num([self.law.lower, np.nextafter(self.law.upper, self.law.lower)])
        at_ends = self.law.cdf(ends[:1]) + self.law.sf(ends[1:])
        return bool(at_ends[0] > DEEPEST)

    def is_whole(self) -> bool:
        return False

    def notes(self, solution: Solution) -> list[str]:
        notes = []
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

    def densities(self, solution: Solution) -> tuple[list[Part], list[str]]:
        return certified_density(self, solution)
