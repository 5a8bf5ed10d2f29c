"""Code for one variable: its closed form where that is right in the target, or else a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.arithmetic.program import Program
from derive.code import routines
from derive.code.accuracy import Trial, quantile_error
from derive.code.densities import References, densities
from derive.code.header import Made
from derive.code.listing import Part, local
from derive.code.routines import Domain
from derive.code.tables import polynomials
from derive.code.target import Lacking, Target
from derive.code.typical import typical_values
from derive.density import Values
from derive.errors import Error
from samplers.law import Law

if TYPE_CHECKING:
    from derive.derivation import Derivation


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


def univariate(derivation: "Derivation", given: Values, target: Target) -> Made:
    writer = _Writer(derivation.recipe, given, target)
    try:
        return writer.closed()
    except Unfit as unfit:
        if writer.free:
            raise unfit.refusal(writer.free) from None
        return writer.tabulated(unfit.reason)


@dataclass
class _Writer:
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

    @cached_property
    def law(self) -> Law:
        return self.recipe.law(self.given)

    def closed(self) -> Made:
        forms = self.recipe.forms
        if forms is None:
            raise Unfit("no closed form was found")
        conditions = self.open_conditions([*self.recipe.assumed, *forms.conditions])
        domain = Domain(self.free, conditions, *forms.ends)
        parts = self.around(forms.quantile, forms.u, forms.v, domain)
        try:
            trial = Trial(self.target.link(parts, self.built_in))
        except Lacking as lacking:
            title = self.target.language.title
            raise Unfit(f"the closed form needs {lacking}, which {title} lacks") from None
        references = self.references(forms.quantile, conditions)
        error = max(
            quantile_error(trial, law, [values[symbol] for symbol in self.free])
            for values, law in references
        )
        if not error <= self.target.tolerance:
            raise Unfit(f"in {self.target.dtype.name} the closed form is off by {error:.0e}", error)
        return self.made(parts, domain, references, "in closed form", error)

    def open_conditions(self, conditions: list[sp.Basic]) -> tuple[sp.Basic, ...]:
        """The conditions that the arguments must meet. Those on given values are checked now."""
        parts = dict.fromkeys(part for each in conditions for part in sp.And.make_args(each))
        relevant = [part for part in parts if part.free_symbols.isdisjoint(self.ignored)]
        settled, left = sp.sift(relevant, lambda c: c.free_symbols <= {*self.given}, binary=True)
        if not evaluate(sp.And(*settled), self.given):
            raise Unfit("the closed form does not hold at the values given")
        return tuple(left)

    def references(self, formula: Program, conditions: tuple[sp.Basic, ...]) -> References:
        if not self.free:
            return [(self.given, self.law)]
        found = []
        for values in typical_values(formula, self.free, self.given, conditions, self.target.dtype):
            try:
                found.append((values, self.recipe.law(values)))
            except Error:
                continue  # nothing to measure against at these values
        if not found:
            raise Unfit("no values were found at which to check the closed form")
        return found

    def tabulated(self, reason: str) -> Made:
        law, target = self.law, self.target
        u, v = local("u"), local("v")
        table = polynomials("table", law, target.tolerance, target.dtype)
        table = replace(table, comment=_LAYOUT)
        ends = (sp.Float(float(end)) for end in (law.lower, law.upper))
        domain = Domain((), (), *ends)
        parts = [table, *self.around(routines.look_up(u, v), u, v, domain)]
        error = quantile_error(Trial(target.link(parts, self.built_in)), law)
        if not error <= target.tolerance:
            raise Error(
                "accuracy",
                f"In {target.dtype.name} the table is off by {error:.0e}, more than the tolerance "
                f"of {target.tolerance:g}. Accept that with tolerance={2 * error:.0e}.",
            )
        method = f"by a table of {len(table.rows)} polynomials, as {reason}"
        made = self.made(parts, domain, [(self.given, law)], method, error)
        return replace(made, notes=(_DEEP_TAILS, *made.notes))

    def around(self, formula: Program, u: sp.Symbol, v: sp.Symbol, domain: Domain) -> list[Part]:
        parts: list[Part] = [routines.quantile("quantile", formula, u, v, domain)]
        parts += routines.inverses(domain.parameters)
        if self.recipe.normal:
            return [*parts, *routines.box_muller(*self.recipe.normal, domain, self.target)]
        return [*parts, routines.draw(domain.parameters, self.target)]

    def made(
        self, parts: list[Part], domain: Domain, references: References, how: str, error: float
    ) -> Made:
        notes = []
        if self.target.language.has_densities:
            more = densities(self.recipe, domain, self.built_in, references, self.target)
            parts = [*parts, *more]
            if not any(part.name == "logpdf" for part in more):
                notes.append("The density is left out, as no formula for it was accurate here.")
        listing = self.target.link(
            parts,
            self.built_in,
            parameters=self.free,
            ignored=self.ignored,
            drawing="pair" if self.recipe.normal else "single",
        )
        method = (
            f"Box-Muller for draws; quantiles {how}" if self.recipe.normal else f"inversion {how}"
        )
        points = tuple(values for values, _ in references)
        return Made(listing, method, error, points, domain.conditions, tuple(notes))


_LAYOUT = (
    "The quantile, where key is the tail probability, negated for the upper tail. A row holds its "
    "last key, a scale, and the coefficients of a polynomial in scale * log(key / last key)."
)
_DEEP_TAILS = "A tail smaller than 2^-53 gives the quantile at 2^-53, and 0 the end of the support."
