"""From the given function to its derivation: a closed form if there is one, else numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.continuous import derive_density
from derive.derivation import Derivation
from derive.diagnosis import ADVICE, Diagnosis
from derive.errors import Error
from derive.explain import inverse, numeric
from derive.explain.names import Names
from derive.lifetime.cdf import CdfInverter
from derive.lifetime.closed import solve_given
from derive.lifetime.given import Given, plausible
from derive.lifetime.hazard import HazardInverter
from derive.lifetime.recipe import LifetimeRecipe, MixedForms
from derive.lifetime.steps import Narrator
from derive.options import Options, attempt, refuse_if_forced
from derive.region import Point, Region
from derive.stable.measure import measured_error
from derive.steps import Step
from derive.symbolic.cases import Cases
from derive.symbolic.span import Stuck
from samplers.law import nudged

_TRIAL_POINTS = 3
_LEVELS = np.array([1e-4, 0.01, 0.1, 0.25, 0.45])


def derive_lifetime(given: Given, options: Options) -> Derivation:
    """The derivation in the package's own symbols."""
    inverter = HazardInverter(given) if given.kind == "hazard" else CdfInverter(given)
    recipe = LifetimeRecipe(inverter.density, options.tolerance, given=given, inverter=inverter)
    point, law = _trial(recipe)
    if not given.parameters:
        recipe = replace(recipe, fixed=law)
    work = _Work(
        recipe, options, Narrator(given, Names(given.variable, given.parameters)), point, law
    )
    found = attempt(options, work.symbolic, "The rules for closed forms")
    if isinstance(found, str):
        return work.numeric(recipe, [*work.narrator.numeric(law, point)], found)
    return found


def _trial(recipe: LifetimeRecipe) -> tuple[Point, Any]:
    """The numeric law at ordinary values, or None if it fell short. Raises if none are valid."""
    given = recipe.given
    region = Region.of(given.parameters, given.assumed)
    likely = plausible(given, region, given.kind)
    if not likely.size:  # a weight between 0 and 1 gives the more telling witness
        likely = region.subset(region.satisfies(*(abs(2 * p - 1) < 1 for p in given.parameters)))
    refusals = []
    for point in (likely if likely.size else region).points(_TRIAL_POINTS, share=0.3):
        try:
            return point, recipe.trial(point)
        except Error as refusal:
            refusals.append(refusal)
    if not refusals:
        raise Error("parameter", "No values were found that meet the conditions. Check them.")
    first = Diagnosis.of(refusals[0])
    if not given.parameters or first.correction:
        raise first
    advice = (
        "No other values that were tried fit. If some do, state them in `assume`, and write tied "
        "parameters, such as weights, in terms of the others."
    )
    own = "" if first.advice == ADVICE else first.advice
    raise Diagnosis(first.cause, first.fault, f"{own} {advice}".lstrip())


@dataclass(frozen=True)
class _Work:
    recipe: LifetimeRecipe
    options: Options
    narrator: Narrator
    point: Point
    trial: Any  # the numeric law at that point, or None

    def symbolic(self) -> Derivation:
        given, names = self.recipe.given, self.narrator.names
        solved = solve_given(given, names.u)
        self._require_agreement(solved)
        solved = replace(
            solved, conditions=tuple(self._tightened(c, solved) for c in solved.conditions)
        )
        solutions: list[Any] = [case.solution for case in solved.cases]
        recipe = replace(
            self.recipe,
            density=replace(self.recipe.density, formula=solved.joined([s.pdf for s in solutions])),
            found=solved.conditions,
            smooth=None if any(solution.atoms for solution in solutions) else solved,
        )
        steps = [*self.narrator.closed(solved)]
        others = [inverse.other_case(case, names) for case in solved.cases[-2::-1]]
        if solved.quantile is None:
            why = "The CDF has a closed form, but no rule solves it."
            refuse_if_forced(self.options, why)
            return self.numeric(recipe, [*steps, *others], why, solved)
        forms = MixedForms(solved, names.v, (*given.assumed, *solved.conditions))
        recipe = replace(recipe, forms=forms)
        if self.options.method == "box-muller":
            return self._box_muller(recipe, steps, solved)
        error = measured_error(forms)
        steps += [
            *inverse.inversion(solved.main, names),
            inverse.sampler(solved.main, names),
            *others,
            inverse.computed_form(forms.quantile, error, recipe.tolerance, names),
        ]
        return self._derivation(recipe, steps, solved)

    def numeric(
        self, recipe: LifetimeRecipe, steps: list[Step], why: str, solved: Cases | None = None
    ) -> Derivation:
        law = self.trial if recipe.parameters else recipe.numeric({})
        turn = numeric.fall_back(why, recipe.density, True, self.narrator.names)
        return self._derivation(recipe, [*steps, turn, self.narrator.numeric_sampler(law)], solved)

    def _require_agreement(self, solved: Cases) -> None:
        """The numeric law knows nothing of the stretches, so it would see a lost piece or jump."""
        if self.trial and evaluate(sp.And(*solved.conditions), self.point):
            x = np.append(self.trial.ppf(_LEVELS), self.trial.isf(_LEVELS))
            x = nudged(x[(self.trial.lower < x) & (x < self.trial.upper)], 1e-9)
            closed = evaluate(solved.cdf, {**self.point, self.recipe.given.variable: x})
            if np.any(abs(closed - self.trial.cdf(x)) > 1e-6):
                raise Stuck("the closed form found disagrees with quadrature")

    def _tightened(self, condition: sp.Basic, solved: Cases) -> sp.Basic:
        """Strict if its boundary gives no distribution, as when a last hazard rate is 0."""
        if isinstance(condition, sp.Ge | sp.Le) and condition.lhs.is_Symbol:
            witness = solved.main.solution.witness
            try:
                point = {**witness.point, condition.lhs: witness.value(condition.rhs)}
                self.recipe.trial(point)
            except Error:
                return condition.strict
        return condition

    def _box_muller(self, recipe: LifetimeRecipe, steps: list[Step], solved: Cases) -> Derivation:
        """Box-Muller is a fact about the density, so this one method goes on from there."""
        if not recipe.smooth:
            refuse_if_forced(self.options, "A normal distribution has no atoms.")
        normal: Any = derive_density(replace(recipe.density, assumed=recipe.assumed), self.options)
        recipe = replace(recipe, normal=normal.recipe.normal)
        return self._derivation(recipe, [*steps, *normal.steps], solved)

    def _derivation(
        self, recipe: LifetimeRecipe, steps: list[Step], solved: Cases | None
    ) -> Derivation:
        given = recipe.given
        cdf = solved.cdf if solved else recipe.inverter.cdf
        return Derivation(
            kind="density",
            method="box-muller" if recipe.normal else "inverse" if recipe.forms else "numeric",
            variable=given.variable,
            support=(given.lower, given.upper),
            u=self.narrator.names.u,
            parameters=given.parameters,
            conditions=(*given.assumed, *recipe.found),
            pdf=recipe.density.formula,
            cdf=None if cdf.has(sp.Integral) else cdf,
            quantile=solved.quantile if solved else None,
            steps=(self.narrator.statement(), *steps),
            recipe=recipe,
        )
