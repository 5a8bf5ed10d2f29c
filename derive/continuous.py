"""The derivation that starts from a density: a closed form if there is one, else numbers."""

from typing import Any

import sympy as sp

from derive.density import Density
from derive.derivation import Derivation
from derive.explain import inverse, numeric
from derive.explain.box_muller import box_muller
from derive.explain.names import Names
from derive.formula import read_formula
from derive.options import Options, attempt, refuse_if_forced
from derive.recipe import DensityRecipe
from derive.reference import Reference
from derive.region import Point
from derive.stable.forms import Forms
from derive.stable.measure import measured_error
from derive.steps import Step
from derive.symbolic.cases import Cases
from derive.symbolic.kernels import NORMAL
from derive.symbolic.span import Span, Stuck, Witness
from derive.symbolic.special_values import solve_cases
from derive.symbolic.tidy import size, tidy

_MAX_SYMBOLIC_SIZE = 600
_NOT_SOLVED = (
    "The CDF has a closed form, but no rule solves it: not by roots, logarithms, angles, "
    "quadratics, cubics, Lambert's W or inverse special functions."
)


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


def derive_density(density: Density, options: Options) -> Derivation:
    """The derivation in the package's own symbols."""
    # With no parameters, quadrature goes first: it refuses what is no density, with the cause.
    fixed = None if density.parameters else Reference.at(density, {}, options.tolerance)
    if fixed and fixed.refusal and fixed.is_no_density:
        raise fixed.refusal
    tried = "Substitutions, splitting the range and integrating term by term"
    found = attempt(options, lambda: _symbolic(density, options, fixed), tried)
    if fixed and fixed.refusal and (isinstance(found, str) or found.quantile is None):
        raise fixed.refusal
    return _numeric(density, options, fixed, found) if isinstance(found, str) else found


def _symbolic(density: Density, options: Options, fixed: Reference | None) -> Derivation:
    if size(density.formula) > _MAX_SYMBOLIC_SIZE:
        raise Stuck("the formula is too long for a closed form to be of use")
    names = Names(density.variable, density.parameters)
    solved = solve_cases(density, names.u)
    main = solved.main
    reference = fixed or Reference.at(density, main.solution.witness.point, options.tolerance)
    reference.confirm(main.solution)

    normal = _normal(density, solved) if options.method != "inverse" else None
    if normal is None and options.method == "box-muller":
        refuse_if_forced(options, "This is not a normal density on the whole line.")
    conditions = (*density.assumed, *solved.conditions)
    forms = None if solved.quantile is None else Forms(solved, names.v, conditions)
    defaults = _cancelled(density, _shaping(density, solved), reference.point)
    recipe = DensityRecipe(
        density,
        options.tolerance,
        forms,
        normal,
        defaults,
        solved.conditions,
        fixed.law if fixed else None,
    )

    steps = [inverse.understood(density, names, solved.mass == 1), inverse.is_density(solved)]
    steps += inverse.integration(main, density, names)
    others = [inverse.other_case(case, names) for case in solved.cases[-2::-1]]
    if forms is None:
        refuse_if_forced(options, _NOT_SOLVED)
        steps += [*others, numeric.fall_back(_NOT_SOLVED, density, True, names)]
        steps.append(numeric.numeric_sampler(reference.law, reference.point, True, names))
    elif normal:
        steps[-1:] = box_muller(*normal, names)  # in place of the CDF
    else:
        steps += [*inverse.inversion(main, names), inverse.sampler(main, names), *others]
        error = measured_error(forms)
        steps.append(inverse.computed_form(forms.quantile, error, options.tolerance, names))
    return _derivation(recipe, names, steps, solved.mass, solved)


def _normal(density: Density, solved: Cases) -> tuple[sp.Expr, sp.Expr] | None:
    """The mean and deviation, if a linear map leads to the normal kernel on the whole line."""
    solution = solved.main.solution
    piece, x = solution.pieces[0], solution.variable
    slope = piece.inner.diff(x)
    if piece.chain.kernel.name != NORMAL or slope.has(x):
        return None
    if any((p.lower, p.upper) != (-sp.oo, sp.oo) for c in solved.cases for p in c.solution.pieces):
        return None
    if density.parameters and piece.formula != density.formula:  # a branch, which others may leave
        return None
    span = Span(x, piece.lower, piece.upper, Witness(solution.witness.point))
    return tidy(-piece.inner.xreplace({x: 0}) / slope, span), tidy(span.peek(slope) / slope, span)


def _shaping(density: Density, solved: Cases) -> sp.Basic:
    """What holds the parameters that matter: the CDF, and bounds on those that could cap it."""
    shape = density.formula.as_independent(density.variable, as_Add=False)[1]
    relations = sp.Tuple(*solved.conditions).atoms(sp.Rel)
    bounds = sp.Tuple(*(r for r in relations if not (r.lhs.is_Symbol and r.rhs == 0)))
    return sp.Tuple(solved.cdf, *(bounds.free_symbols & shape.free_symbols))


def _cancelled(density: Density, shape: sp.Basic, point: Point) -> Point:
    """Stand-in values for the parameters that are neither in the shape nor in the support."""
    needed = sp.Tuple(shape, density.lower, density.upper).free_symbols
    return {name: point.get(name, 1.0) for name in density.parameters if name not in needed}


def _numeric(density: Density, options: Options, fixed: Reference | None, why: str) -> Derivation:
    x, names = density.variable, Names(density.variable, density.parameters)
    reference = fixed or Reference.anywhere(density, options.tolerance)
    law, point, normalised = reference.law, reference.point, reference.has_unit_mass
    steps = [
        inverse.understood(density, names, normalised),
        *numeric.mass_by_quadrature(density, law, point, normalised, names),
        numeric.fall_back(why, density, False, names),
        numeric.numeric_sampler(law, point, False, names),
    ]
    defaults = _cancelled(density, density.formula.as_independent(x, as_Add=False)[1], point)
    never = len(defaults) == len(density.parameters) or density.lower == density.upper
    if never and reference.refusal and reference.is_no_density:  # whatever the values
        raise reference.refusal
    recipe = DensityRecipe(
        density, options.tolerance, defaults=defaults, fixed=law if fixed else None
    )
    mass = sp.Integral(density.formula, (x, density.lower, density.upper))
    return _derivation(recipe, names, steps, sp.S.One if normalised else mass)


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
