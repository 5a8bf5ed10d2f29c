"""The derivation that starts from the formula of a mass function.

If the partial sums have a closed form F, they are also the CDF of a real number whose ceiling is
the draw. That number's density is F', so the rules for densities solve it.
"""

import math
import time
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.arithmetic.precise import precise
from derive.continuous import derive_density
from derive.density import Density
from derive.derivation import Derivation
from derive.discrete import explain
from derive.discrete.antidifference import FACTORIALS, Antidifference, antidifference
from derive.discrete.audit import shown_forms_hold
from derive.discrete.recipe import MassRecipe
from derive.discrete.summation import summed
from derive.discrete.table import running_shares, stairs
from derive.discrete.total import Total, Trial
from derive.equality import compare, trial_points
from derive.errors import Error
from derive.explain.inverse import inversion
from derive.explain.names import Names
from derive.options import Options, attempt, refuse_if_forced
from derive.recipe import DensityRecipe
from derive.region import Point, Region
from derive.steps import Step
from derive.symbolic.cases import Cases
from derive.symbolic.span import Stuck
from derive.symbolic.tidy import size

_TRIED = "Geometric sums, telescoping sums and Gosper's algorithm"
_TRIALS = 2
_LARGEST_EXACT = 10_000
_SUM_SECONDS = 2  # for SymPy's `summation`, whose result is only for show


def derive_mass(mass: Density, options: Options) -> Derivation:
    stop = time.monotonic() + options.timeout
    points = _points(mass)
    # With no parameters, summing goes first: it refuses what is no mass function, with the cause.
    trials = [] if mass.parameters else [Trial({}, summed(_unsigned(mass), {}, options.tolerance))]
    search = options if options.method == "numeric" else replace(options, method="auto")
    why = attempt(search, lambda: _telescoped(mass, points), _TRIED)
    if not isinstance(why, str):
        try:
            return _ceiling(mass, why, options, stop)
        except Error:
            late = " within the timeout" if time.monotonic() >= stop else ""
            why = f"The partial sums have a closed form, but no rule inverted it{late}."
    if options.method == "inverse" and not _outcomes(mass):
        refuse_if_forced(options, why)
    for point in points if mass.parameters else ():
        with suppress(Error):
            if len(trials) < _TRIALS:
                trials.append(Trial(point, summed(_unsigned(mass), point, options.tolerance)))
    return _summed(mass, trials, why, options, stop)


def _unsigned(mass: Density) -> Density:
    """C(a, k) = (-1)^k C(k - a - 1, k), in a series whose (-1)^k undoes the alternating sign.

    A long tail is summed through its values between the integers, where C(a, k) oscillates.
    """
    k, formula = mass.variable, mass.formula
    bases = [p.base for p in formula.atoms(sp.Pow) if p.exp.has(k) and not p.base.has(k)]
    if mass.upper.is_infinite and any(base.as_coeff_Mul()[0] < 0 for base in bases):
        a = sp.Wild("a", exclude=[k])
        formula = formula.replace(
            sp.binomial(a, k), lambda a: (-1) ** k * sp.binomial(k - a - 1, k)
        )
    return replace(mass, formula=formula)


def _points(mass: Density) -> list[Point]:
    """Ordinary values of the parameters: whole ones where the formula seems to count with them."""
    region = Region.of(mass.parameters, mass.assumed)
    counts = sp.Tuple(mass.lower, mass.upper, *mass.formula.atoms(sp.binomial, sp.factorial))
    for name in counts.free_symbols - {mass.variable}:
        region.columns[name] = (4 * region.columns[name]).round()
    usable = region.satisfies(*mass.assumed) & (
        region.values(mass.lower) < region.values(mass.upper)
    )
    second = region.values(sp.Min(sp.Max(0, mass.lower) + 1, mass.upper))
    for k in (second - 1, second):
        usable &= ~(evaluate(mass.formula, {**region.columns, mass.variable: k}) < 0)
    points = region.subset(usable).points(8, share=0.2) if mass.parameters else [{}]
    return list({tuple(point.values()): point for point in points}.values())


def _outcomes(mass: Density) -> list[sp.Integer]:
    """The integers of the support, if they are few enough to show."""
    count = mass.upper - mass.lower + 1
    if mass.lower.is_Integer and count.is_Integer and count <= explain.MOST_SHOWN:
        return [] if _has_huge_powers(mass) else [mass.lower + step for step in range(count)]
    return []


def _weights(mass: Density) -> list[sp.Expr]:
    return [mass.formula.subs(mass.variable, k) for k in _outcomes(mass)]


def _telescoped(mass: Density, points: list[Point]) -> tuple[Antidifference, Density]:
    """The antidifference, and the density of the real number whose ceiling is the draw."""
    k, lower = mass.variable, mass.lower
    if _has_huge_powers(mass):
        raise Stuck("its powers and factorials are too large for exact algebra")
    for _ in range(4):  # the partial sums would dip between leading zeros
        if not lower.is_infinite and sp.expand_mul(mass.formula.subs(k, lower)) == 0:
            lower += 1
    start = lower if not lower.is_infinite else sp.Min(mass.upper, 4) - 8
    places = [{**p, k: float(precise(start, p)) + step} for p in points[:3] for step in (0, 1, 4)]
    found = antidifference(mass, places)
    slope = sp.factor_terms(found.expression.xreplace({k: k + 1}).diff(k))
    return found, Density(slope, k, lower - 1, mass.upper, mass.assumed)


def _has_huge_powers(mass: Density) -> bool:
    """Whether SymPy would work out a number such as 0.7**1000000000, which no timeout stops."""
    powers = [
        p.exp for p in mass.formula.atoms(sp.Pow) if p.base.is_number or not p.exp.free_symbols
    ]
    sizes = sp.Tuple(*powers, *(a for f in mass.formula.atoms(*FACTORIALS) for a in f.args))
    places = [end for end in (mass.lower, mass.upper) if end.is_Number and end.is_finite]
    steep = [size for size in sizes if size.has(mass.variable)]
    numbers = [*sizes.atoms(sp.Rational), *(places if steep else ())]
    return any(abs(number) > _LARGEST_EXACT for number in numbers)


def _positive(base: sp.Expr) -> sp.Basic:
    number, rest = base.as_coeff_Add()
    return sp.Gt(rest, -number).canonical


def _smooth(density: Density, options: Options) -> DensityRecipe:
    # A power of a negative number has no value between the integers.
    k, region = density.variable, Region.of(density.parameters, density.assumed)
    bases = {p.base for p in density.formula.atoms(sp.Pow) if p.exp.has(k) and not p.base.has(k)}
    needed = [_positive(b) for b in sorted(bases, key=str) if not region.satisfies(b > 0).all()]
    density = replace(density, assumed=(*density.assumed, *needed))
    recipe = derive_density(density, options).recipe
    assert isinstance(recipe, DensityRecipe)
    return replace(recipe, found=(*needed, *recipe.found))


def _ceiling(
    mass: Density, telescoped: tuple[Antidifference, Density], options: Options, stop: float
) -> Derivation:
    found, density = telescoped
    left = max(stop - time.monotonic(), 0)
    smooth = _smooth(density, replace(options, method="inverse", timeout=left))
    assert smooth.forms is not None
    names, solved = Names(mass.variable, mass.parameters), smooth.forms.solved
    total, quantile = solved.mass, sp.ceiling(_plainest(solved))
    pmf, conditions = mass.formula / total, (*mass.assumed, *smooth.found)
    if not shown_forms_hold(mass, conditions, pmf, solved.cdf, quantile, names.u):
        raise Error("accuracy", "The closed form fails at some values that meet its conditions.")
    steps = [
        explain.understood(mass, names, total),
        explain.is_mass(smooth.found),
        explain.telescoped(found, sp.Function(names.symbol("T", "G", "H").name), names, total),
        explain.normalisation(
            explain.total_sum(mass, names, total), total, names, "checked numerically"
        ),
        explain.partial_sums(mass, solved.cdf, names),
    ]
    if outcomes := _outcomes(mass):
        steps.append(explain.intervals(outcomes, running_shares(_weights(mass), total), names))
    steps += [*inversion(solved.main, names), explain.rounded_up(quantile, names)]
    recipe = MassRecipe(mass, smooth.tolerance, smooth.defaults, smooth, pmf)
    return _derivation(recipe, names, steps, pmf, solved.cdf, quantile)


def _plainest(solved: Cases) -> sp.Expr:
    """The root, multiplied out if that frees a number, which can then leave the ceiling."""
    root, main = solved.quantile, solved.main
    assert root is not None
    split = sp.expand_mul(sp.expand_log(root, force=True), deep=False)
    points = trial_points(main.region, {main.solution.u: (sp.S.Zero, sp.S.One)})
    shorter = (
        len(solved.cases) == 1
        and size(split) <= size(root) + 2
        and split.is_Add
        and not root.is_Add
    )
    return split if shorter and compare(split, root, points).equal else root


def _summed(
    mass: Density, trials: list[Trial], why: str, options: Options, stop: float
) -> Derivation:
    names, trial, outcomes = (
        Names(mass.variable, mass.parameters),
        next(iter(trials), None),
        _outcomes(mass),
    )
    total = _total(mass, trials, min(stop - time.monotonic(), _SUM_SECONDS))
    about = explain.about(trial.law.log_mass, trial.point) if trial and total is None else ""
    steps = [
        explain.understood(mass, names, total),
        explain.is_mass((), trial.point) if trial else explain.unchecked(),
        explain.normalisation(
            explain.total_sum(mass, names, total),
            total,
            names,
            "checked numerically" if trial else "given",
            about,
        ),
    ]
    cdf = quantile = None
    if outcomes and total is not None and options.method != "numeric":
        edges = running_shares(_weights(mass), total)
        steps.append(explain.intervals(outcomes, edges, names))
        steps.append(explain.looked_up(names, len(outcomes)))
        cdf, quantile = stairs(outcomes, edges, names)
    else:
        steps.append(explain.unlisted_intervals(mass, names))
        steps.append(
            explain.fall_back(why, trial.law if trial else None, trial.point if trial else {})
        )
        steps.append(explain.looked_up(names, math.inf))
    shape = sp.Tuple(
        mass.formula.as_independent(mass.variable, as_Add=False)[1], mass.lower, mass.upper
    )
    defaults = {s: v for s, v in (trial.point if trial else {}).items() if not shape.has(s)}
    fixed = None if mass.parameters else trials[0].law
    recipe = MassRecipe(_unsigned(mass), options.tolerance, defaults, fixed=fixed)
    pmf = mass.formula / (total or sp.Sum(mass.formula, (mass.variable, mass.lower, mass.upper)))
    return _derivation(recipe, names, steps, pmf, cdf, quantile)


def _total(mass: Density, trials: list[Trial], seconds: float) -> sp.Expr | None:
    """The sum in closed form, if one is found."""
    if not trials:
        return None
    total = Total(_unsigned(mass), trials)
    if weights := _weights(mass):
        return total.of_listed(weights)
    # SymPy would find nothing, or a number too long to read.
    hopeless = (
        (mass.upper - mass.lower).is_Integer or mass.lower.is_infinite or _has_huge_powers(mass)
    )
    return total.as_fraction() or (None if hopeless else total.by_algebra(mass.formula, seconds))


def _derivation(
    recipe: MassRecipe,
    names: Names,
    steps: list[Step],
    pmf: sp.Expr,
    cdf: sp.Expr | None,
    quantile: sp.Expr | None,
) -> Derivation:
    mass = recipe.density
    return Derivation(
        kind="mass",
        method="numeric" if quantile is None else "inverse",
        variable=mass.variable,
        support=(mass.lower, mass.upper),
        u=names.u,
        parameters=mass.parameters,
        conditions=(*mass.assumed, *(recipe.smooth.found if recipe.smooth else ())),
        pdf=pmf,
        cdf=cdf,
        quantile=quantile,
        steps=tuple(steps),
        recipe=recipe,
    )
