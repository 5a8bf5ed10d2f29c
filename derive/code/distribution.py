"""The density and the CDF that go beside a quantile, each with guards of its own."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from derive.arithmetic.program import Program
from derive.code.certify import certificate
from derive.code.densities import Fitting
from derive.code.failures import DensityJudge
from derive.code.guards import Guard, described
from derive.code.listing import Part, Routine
from derive.code.routines import Formula
from derive.code.writer import Unfit

if TYPE_CHECKING:
    from derive.code.univariate import Solution, Univariate

_DENSITY_TOLERANCE = 1e-9  # at extreme values, where the terms of a log density cancel
_USELESS = 1e-4  # the error at which a density is better left out


def _fitting(writer: "Univariate", solution: "Solution") -> Fitting:
    return Fitting(writer.variable, writer.built_in, solution.references, writer.target)


def certified_tails(writer: "Univariate", solution: "Solution") -> tuple[list[Routine], float]:
    """The CDF and its complement, with guards of their own, and the least tail they serve."""
    formula, forms = solution.formula, writer.recipe.forms
    if writer.discrete or solution.tables:
        return [], 0.0
    # Without the standard's quantile, only its CDF can vouch for a result.
    judge = replace(writer.judge(formula), standard=replace(writer.standard(), quantile=None))
    try:
        limits = certificate(judge, forms.cdf, formula.domain(writer.free).conditions, ()).limits
    except Unfit:
        return [], 0.0
    domain = formula.domain(writer.free, *limits.guards)
    return _fitting(writer, solution).tails(forms.cdf, forms.sf, domain), max(limits.reach)


def certified_density(writer: "Univariate", solution: "Solution") -> tuple[list[Part], list[str]]:
    """The parts that give the log density, if it is right, and notes on it."""
    formula, fitting = solution.formula, _fitting(writer, solution)
    found = []
    for program in writer.log_densities():
        with suppress(Unfit):
            guards = _density_guards(writer, formula, program)
            domain = formula.domain(writer.free, *guards)
            found.append((*fitting.logpdf(program, domain), guards))
            if found[-1][1] <= writer.target.tolerance:
                break
    routine, error, guards = min(found, key=lambda each: each[1], default=(None, np.inf, ()))
    if routine is None or error > _USELESS:
        return [], ["The density is left out, as no formula for it was accurate here."]
    notes = [f"The density is off by up to {error:.0e}."] * (error > writer.target.tolerance)
    notes += [f"The density is NaN unless {', '.join(described(guards))}."] * bool(guards)
    return [routine], notes


def _density_guards(writer: "Univariate", formula: Formula, logpdf: Program) -> tuple[Guard, ...]:
    if not writer.free:
        return ()
    tolerance = max(writer.target.tolerance, _DENSITY_TOLERANCE)
    fields = {**vars(writer.judge(formula)), "tolerance": tolerance}
    judge = DensityJudge(**fields, logpdf=logpdf, whole=writer.discrete)
    conditions = formula.domain(writer.free).conditions
    return certificate(judge, logpdf, conditions, writer.recipe.assumed).limits.guards
