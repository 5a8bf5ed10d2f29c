"""The derivation that starts from a density: a closed form if there is one, else numbers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.precise import precise
from derive.density import Density
from derive.derivation import Derivation
from derive.errors import Error
from derive.explain import inverse, numeric
from derive.explain.box_muller import box_muller
from derive.explain.names import Names
from derive.formula import read_formula
from derive.numeric.inversion import Inverter
from derive.numeric.law import NumericLaw
from derive.options import Options, attempt, refuse_if_forced
from derive.recipe import DensityRecipe
from derive.region import Point, Region
from derive.stable.forms import Forms
from derive.stable.measure import measured_error
from derive.steps import Step
from derive.symbolic.cases import Cases, plausible_points, solve_cases
from derive.symbolic.span import Span, Stuck, Witness
from derive.symbolic.tidy import size, tidy

_MAX_SYMBOLIC_SIZE = 600
_TRIAL_POINTS = 3


def from_pdf(
    pdf: Any,
    support: Any = None,
    *,
    variable: Any = None,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float = 1e-12,
) -> Derivation:
    """Derive a sampler from a density, given as text or a SymPy expression.

    It need not be normalised. `support` is its two bounds, and `assume` lists conditions on its
    parameters. `method` can force "inverse", "box-muller" or "numeric". After `timeout` seconds of
    symbolic work the derivation goes on numerically. `tolerance` is the relative error allowed,
    in x or in tail probability.
    """
    options = Options(method, timeout, tolerance)
    read = read_formula(pdf, variable=variable, support=support, assume=assume)
    density = Density(read.expression, read.variable, read.lower, read.upper, read.conditions)
    return derive_density(density, options).in_symbols(read.originals)


@dataclass(frozen=True)
class _Trial:
    """The numeric method's answer at one point of the parameters."""

    point: Point
    law: NumericLaw | None = None
    refusal: Error | None = None


def derive_density(density: Density, options: Options) -> Derivation:
    """The derivation in the package's own symbols."""
    # With no parameters, quadrature goes first: it refuses what is no density, with the cause.
    trial = None if density.parameters else _trial(density, {}, options)
    if trial and trial.refusal and trial.refusal.cause not in ("accuracy", "limit"):
        raise trial.refusal
    tried = "Substitutions, splitting the range and integrating term by term"
    found = attempt(options, lambda: _symbolic(density, options, trial), tried)
    return _numeric(density, options, trial, found) if isinstance(found, str) else found


def _trial(density: Density, point: Point, options: Options) -> _Trial:
    values = {name: np.array(value) for name, value in point.items()}
    try:
        return _Trial(point, Inverter(density).law(values, options.tolerance))
    except Error as refusal:
        return _Trial(point, refusal=refusal)


def _symbolic(density: Density, options: Options, trial: _Trial | None) -> Derivation:
    if size(density.formula) > _MAX_SYMBOLIC_SIZE:
        raise Stuck("the formula is too long for a closed form to be of use")
    names = Names(density.variable, density.parameters)
    solved = solve_cases(density, names.u)
    main = solved.main
    trial = trial or _trial(density, main.solution.witness.point, options)
    _require_agreement(solved, trial)
    conditions = (*density.assumed, *solved.conditions)
    steps = [inverse.understood(density, names, solved.mass == 1), inverse.is_density(solved)]
    recipe = DensityRecipe(
        density,
        options.tolerance,
        defaults=_cancelled(density, solved, trial.point),
        found=solved.conditions,
        fixed=None if density.parameters else trial.law,
    )
    normal = _normal(solved) if options.method != "inverse" else None
    if normal is None and options.method == "box-muller":
        refuse_if_forced(options, "This is not a normal density on the whole line.")
    integration = list(inverse.integration(main, density, names))
    others = [inverse.other_case(case, names) for case in solved.cases[-2::-1]]
    if solved.quantile is None:
        why = "The CDF has a closed form, but no rule solves it: not by roots, logarithms, angles, quadratics, cubics, Lambert's W or inverse special functions."
        refuse_if_forced(options, why)
        if trial.refusal and not density.parameters:
            raise trial.refusal
        ending = [
            numeric.fall_back(why, density, True, names),
            numeric.numeric_sampler(trial.law, trial.point, True, names),
        ]
        return _derivation(
            recipe, names, [*steps, *integration, *others, *ending], solved.mass, solved
        )
    forms = Forms(solved, names.v, conditions)
    recipe = replace(recipe, forms=forms, normal=normal)
    computed = inverse.computed_form(
        forms.quantile, measured_error(forms), options.tolerance, names
    )
    if normal:
        steps += [*integration[:-1], *box_muller(*normal, names)]
    else:
        steps += [
            *integration,
            *inverse.inversion(main, names),
            inverse.sampler(main, names),
            *others,
            computed,
        ]
    return _derivation(recipe, names, steps, solved.mass, solved)


def _require_agreement(solved: Cases, trial: _Trial) -> None:
    """Quadrature knows nothing of the substitutions, so it would see a lost piece or branch."""
    if trial.refusal and trial.refusal.cause not in ("accuracy", "limit"):
        raise Stuck("the closed form found does not hold where it was tested")
    if trial.law is not None:
        solution, levels = solved.main.solution, np.array([0.1, 0.37, 0.5])
        logarithm = float(precise(sp.log(solution.mass), trial.point))
        agree = math.isclose(logarithm, trial.law.log_mass, rel_tol=1e-9, abs_tol=1e-6)
        for x in trial.law.ppf(levels):
            if trial.law.lower < x < trial.law.upper:
                closed = float(precise(solution.cdf, {**trial.point, solution.variable: x}).real)
                agree &= math.isclose(closed, trial.law.cdf(np.array([x]))[0], abs_tol=1e-4)
        if not agree:
            raise Stuck("the closed form found disagrees with quadrature")


def _normal(solved: Cases) -> tuple[sp.Expr, sp.Expr] | None:
    """The mean and deviation, if the formula came down to the normal kernel by a shift and a scale."""
    solution = solved.main.solution
    piece, x = solution.pieces[0], solution.variable
    whole = (
        all(len(case.solution.pieces) == 1 for case in solved.cases)
        and piece.lower.is_infinite
        and piece.upper.is_infinite
    )
    if (
        not whole
        or not piece.chain.kernel.antiderivative.has(sp.erf)
        or piece.inner.diff(x).has(x)
        or piece.inner == x
        and piece.quantile is None
    ):
        return None
    span, slope = (
        Span(x, piece.lower, piece.upper, Witness(solution.witness.point)),
        piece.inner.diff(x),
    )
    return tidy(-piece.inner.xreplace({x: 0}) / slope, span), tidy(span.peek(slope) / slope, span)


def _cancelled(density: Density, solved: Cases | None, point: Point) -> Point:
    """Stand-in values for the parameters that only scale the formula."""
    if solved is None:
        shape = density.formula.as_independent(density.variable, as_Add=False)[1]
    else:
        shape = sp.Tuple(*(case.solution.cdf for case in solved.cases))
    needed = sp.Tuple(shape, density.lower, density.upper).free_symbols
    return {name: point.get(name, 1.0) for name in density.parameters if name not in needed}


def _numeric(density: Density, options: Options, trial: _Trial | None, why: str) -> Derivation:
    if trial and trial.refusal:
        raise trial.refusal
    trials = [trial] if trial else list(_trials(density, options))
    trial = next((one for one in trials if one.law), trials[0])
    names = Names(density.variable, density.parameters)
    laws = [one.law for one in trials if one.law]
    normalised = bool(laws) and all(abs(law.log_mass) < max(1e-11, 10 * law.error) for law in laws)
    steps = [
        inverse.understood(density, names, normalised),
        *numeric.mass_by_quadrature(density, trial.law, trial.point, normalised, names),
        numeric.fall_back(why, density, False, names),
        numeric.numeric_sampler(trial.law, trial.point, False, names),
    ]
    recipe = DensityRecipe(
        density,
        options.tolerance,
        defaults=_cancelled(density, None, trial.point),
        fixed=None if density.parameters else trial.law,
    )
    mass = (
        sp.S.One
        if normalised
        else sp.Integral(density.formula, (density.variable, density.lower, density.upper))
    )
    return _derivation(recipe, names, steps, mass)


def _trials(density: Density, options: Options) -> Iterator[_Trial]:
    """The numeric method at ordinary values, until it has served one."""
    region = Region.of(density.parameters, density.assumed)
    likely = plausible_points(density, region)
    for point in (likely if likely.size else region).points(_TRIAL_POINTS, share=0.3) or [{}]:
        trial = _trial(density, point, options) if point else _Trial(point)
        yield trial
        if trial.law:
            return


def _derivation(
    recipe: DensityRecipe,
    names: Names,
    steps: list[Step],
    mass: sp.Expr,
    solved: Cases | None = None,
) -> Derivation:
    density = recipe.density
    return Derivation(
        kind="density",
        method="box-muller" if recipe.normal else "inverse" if recipe.forms else "numeric",
        variable=density.variable,
        support=(density.lower, density.upper),
        u=names.u,
        parameters=density.parameters,
        conditions=(*density.assumed, *recipe.found),
        pdf=density.formula / mass,
        cdf=solved.cdf if solved else None,
        quantile=solved.quantile if solved else None,
        steps=tuple(steps),
        recipe=recipe,
    )
