"""Code for one variable: its closed form where that is right in the target, or else a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.arithmetic.program import Program
from derive.code import routines
from derive.code.accuracy import Trial, quantile_error
from derive.code.branches import lopsided
from derive.code.densities import References, densities, log_densities
from derive.code.header import Made
from derive.code.listing import Part, Table
from derive.code.routines import Domain, Formula
from derive.code.tables import Lookup, continuous_lookup
from derive.code.target import Lacking, Target
from derive.code.typical import typical_values
from derive.density import Values
from derive.errors import Error
from samplers.law import Law

_NEGLIGIBLE = 4e-15  # an error that is worth accepting for speed
_DEEP_TAILS = "A tail smaller than 2^-53 gives the quantile at 2^-53, and 0 the end of the support."


class Unfit(Exception):
    """Why the closed form will not do, and its error if that is the reason."""

    def __init__(self, reason: str, error: float | None = None) -> None:
        self.reason, self.error = reason, error

    def refusal(self, free: Sequence[sp.Symbol]) -> Error:
        names = ", ".join(map(str, free))
        message = (
            f"The parameters cannot stay arguments: {self.reason}. Give values for {names}, as in "
            f'code(language, {{"{free[0]}": 2}}) or --set {free[0]}=2, and they are built in.'
        )
        if self.error is not None and self.error < 0.01:
            return Error("accuracy", f"{message} Or accept it with tolerance={2 * self.error:.0e}.")
        return Error("parameter", message)


@dataclass
class Writer:
    """Which parameters are built in, which stay arguments, and what the arguments must satisfy."""

    recipe: Any
    given: Values
    target: Target

    @property
    def free(self) -> tuple[sp.Symbol, ...]:
        settled = {*self.given, *self.recipe.optional}
        return tuple(symbol for symbol in self.recipe.parameters if symbol not in settled)

    @property
    def ignored(self) -> tuple[sp.Symbol, ...]:
        return tuple(symbol for symbol in self.recipe.optional if symbol not in self.given)

    @property
    def built_in(self) -> Values:
        """The values given, and stand-ins for the parameters that normalising cancels."""
        return {**getattr(self.recipe, "defaults", {}), **self.given}

    def open_conditions(self, conditions: Sequence[sp.Basic]) -> tuple[sp.Basic, ...]:
        """The conditions that the arguments must meet. Those on given values are checked now."""
        every = [*self.recipe.assumed, *conditions]
        parts = dict.fromkeys(part for each in every for part in sp.And.make_args(each))
        relevant = [part for part in parts if part.free_symbols.isdisjoint(self.ignored)]
        settled, left = sp.sift(relevant, lambda c: c.free_symbols <= {*self.given}, binary=True)
        if not evaluate(sp.And(*settled), self.given):
            raise Unfit("the closed form does not hold at the values given")
        return tuple(left)

    def trial(self, parts: Sequence[Part]) -> Trial:
        try:
            return Trial(self.target.link(parts, self.built_in))
        except Lacking as lacking:
            title = self.target.language.title
            raise Unfit(f"the closed form needs {lacking}, which {title} lacks") from None

    def require(self, error: float) -> None:
        if not error <= self.target.tolerance:
            raise Unfit(f"in {self.target.dtype.name} the closed form is off by {error:.0e}", error)


class Univariate(Writer):
    discrete: ClassVar[bool] = False

    def write(self) -> Made:
        try:
            return self.closed()
        except Unfit as unfit:
            if self.free:
                raise unfit.refusal(self.free) from None
            return self.tabulated(unfit.reason)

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
        return continuous_lookup(self.law, self.target.tolerance, self.target.dtype)

    def closed(self) -> Made:
        formula = self.formula()
        formula = replace(formula, conditions=self.open_conditions(formula.conditions))
        trial = self.trial(self.around(formula))
        references = self.references(formula)
        error = self.error_of(trial, references)
        self.require(error)
        # On arrays both branches are computed anyway, and float32 has no digits to spare.
        if not self.target.language.vectorised and self.target.dtype == np.float64:
            allowed = min(max(4 * error, _NEGLIGIBLE), self.target.tolerance)
            for program in lopsided(formula.program, formula.u):
                quicker = replace(formula, program=program)
                its_error = self.error_of(self.trial(self.around(quicker)), references)
                if its_error <= allowed:
                    formula, error = quicker, its_error
                    break
        return self.made(formula, [], references, "in closed form", error)

    def error_of(self, trial: Trial, references: References) -> float:
        return max(
            quantile_error(trial, law, [values[symbol] for symbol in self.free], self.discrete)
            for values, law in references
        )

    def references(self, formula: Formula) -> References:
        if not self.free:
            return [(self.given, self.law)]
        found = []
        for values in typical_values(
            formula.program, self.free, self.given, formula.conditions, self.target.dtype
        ):
            try:
                found.append((values, self.recipe.law(values)))
            except Error:
                continue  # nothing to measure against at these values
        if not found:
            raise Unfit("no values were found at which to check the closed form")
        return found

    def tabulated(self, reason: str) -> Made:
        law, lookup, target = self.law, self.lookup(), self.target
        ends = sp.Float(float(law.lower)), sp.Float(float(law.upper))
        inside = all(table.stepped for table in lookup.tables)
        formula = Formula(lookup.formula, lookup.u, lookup.v, ends, inside=inside)
        trial = self.trial([*lookup.tables, *self.around(formula)])
        error = self.error_of(trial, [(self.given, law)])
        if not error <= target.tolerance:
            raise Error(
                "accuracy",
                f"In {target.dtype.name} the table is off by {error:.0e}, more than the tolerance "
                f"of {target.tolerance:g}. Accept that with tolerance={2 * error:.0e}.",
            )
        how = f"by {lookup.description}" + (reason and f", as {reason}")
        made = self.made(formula, list(lookup.tables), [(self.given, law)], how, error)
        if inside and np.ptp(lookup.tables[0].rows) == law.upper - law.lower:
            return made
        return replace(made, notes=(_DEEP_TAILS, *made.notes))

    def domain(self, formula: Formula) -> Domain:
        return Domain(self.free, formula.conditions, *formula.ends)

    def around(self, formula: Formula) -> list[Part]:
        parts: list[Part] = [routines.quantile("quantile", formula, self.free)]
        parts += routines.inverses(self.free)
        if self.normal:
            return [*parts, *routines.box_muller(*self.normal, self.domain(formula), self.target)]
        return [*parts, routines.draw(self.free, self.target)]

    def made(
        self, formula: Formula, tables: list[Table], references: References, how: str, error: float
    ) -> Made:
        formula, tables = self.finished(formula, tables)
        parts, notes = [*tables, *self.around(formula)], self.notes()
        if self.target.language.has_densities:
            more, error_of_log = self.densities(self.domain(formula), references)
            parts += more
            if not any(part.name == "logpdf" for part in more):
                notes.append("The density is left out, as no formula for it was accurate here.")
            elif error_of_log > self.target.tolerance:
                notes.append(f"The density is off by up to {error_of_log:.0e}.")
        listing = self.target.link(
            parts,
            self.built_in,
            parameters=self.free,
            ignored=self.ignored,
            drawing="pair" if self.normal else "single",
        )
        method = f"Box-Muller for draws; quantiles {how}" if self.normal else f"inversion {how}"
        points = tuple(values for values, _ in references)
        return Made(listing, method, error, points, formula.conditions, tuple(notes))

    def finished(self, formula: Formula, tables: list[Table]) -> tuple[Formula, list[Table]]:
        """What is printed, where that differs from what was measured."""
        return formula, tables

    def notes(self) -> list[str]:
        return []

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
