"""Covering the parameter space: one solution for each region in which the formula differs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.density import Density
from derive.equality import compare, spread
from derive.region import Region
from derive.symbolic.conditions import conditions_of, described
from derive.symbolic.kernels import coefficients
from derive.symbolic.solution import Solution, by_cases, solve_density
from derive.symbolic.span import DEAD_ENDS, Span, Stuck, Witness
from derive.symbolic.verify import Checks, verified
from samplers.law import Mask

_MAX_WITNESSES = 6
_SCREENED_POINTS = 300


@dataclass(frozen=True)
class Case:
    """A verified solution, which holds where one of the `alternatives` does."""

    solution: Solution
    checks: Checks
    alternatives: tuple[tuple[sp.Basic, ...], ...]
    region: Region  # points at which it holds
    when: sp.Basic = sp.true  # what tells it from the other cases


@dataclass(frozen=True)
class Cases:
    """The special values come first, and the main case, which the steps show in full, last."""

    cases: tuple[Case, ...]
    conditions: tuple[sp.Basic, ...]  # beyond those assumed

    @property
    def main(self) -> Case:
        return self.cases[-1]

    def joined(self, parts: list[sp.Expr | None]) -> sp.Expr | None:
        """One expression from one part for each case."""
        if any(part is None for part in parts):
            return None
        whens = [case.when for case in self.cases[:-1]] + [sp.true]
        return by_cases(list(zip(parts, whens, strict=True)))

    @property
    def mass(self) -> sp.Expr:
        return self.joined([case.solution.mass for case in self.cases])

    @property
    def cdf(self) -> sp.Expr:
        return self.joined([case.solution.cdf for case in self.cases])

    @property
    def quantile(self) -> sp.Expr | None:
        return self.joined([case.solution.quantile for case in self.cases])


def plausible_points(density: Density, region: Region) -> Region:
    """Ordinary points of the region at which the formula looks like a density, by a glance."""
    if not density.parameters:
        return region
    few = region.subset(
        np.unique(np.linspace(0, 0.6 * region.size, _SCREENED_POINTS).astype(int))[: region.size]
    )
    lower, upper = few.values(density.lower), few.values(density.upper)
    inner = np.linspace(0.03, 0.97, 24)
    fractions = np.concatenate([[1e-12, 1e-6], inner, [1 - 1e-6, 1 - 1e-12]])[:, None]
    x = spread(lower, upper, fractions)
    f = np.broadcast_to(evaluate(density.formula, {**few.columns, density.variable: x}), x.shape)
    with np.errstate(all="ignore"):
        looks = (lower < upper) & np.isfinite(f[2:-2]).all(0) & ~(f < -1e-9 * f[2:-2].max(0)).any(0)
        for end, near, nearer in ((lower, 1, 0), (upper, -2, -1)):
            share = f * np.where(np.isinf(end), abs(x), abs(x - end))  # of the mass beyond x
            looks &= ~(share[nearer] > 0.5 * share[near] + 1e-30) & ~np.isinf(f[near])
        filled = (f[2:-2] > 1e-60).mean(0)
    # The best points are those at which floats can follow the formula across the range.
    tiers = looks & (filled > 0.5), looks & (filled > 0)
    return few.subset(next((tier for tier in tiers if tier.sum() >= _MAX_WITNESSES), looks))


@dataclass(frozen=True)
class Solver:
    """How a formula is solved at one witness, and which points are worth taking as one."""

    solve: Callable[[Density, sp.Symbol, Witness], Solution] = solve_density
    plausible: Callable[[Density, Region], Region] = plausible_points


_FOR_DENSITIES = Solver()


def solve_cases(density: Density, u: sp.Symbol, solver: Solver = _FOR_DENSITIES) -> Cases:
    """Raises `Stuck`, with the reason, if there is no closed CDF."""
    region = Region.of(density.parameters, density.assumed)
    general = _general_cases(density, u, region, solver)
    conditions = described([c for case in general for c in case.alternatives], region)
    inside = region.subset(region.satisfies(*conditions))
    cases = [replace(case, when=sp.And(*described(case.alternatives, inside))) for case in general]
    specials, excluded = [], []
    for name, value in _singular_values(cases, conditions + density.assumed, inside):
        try:
            specials.append(_special_case(density, u, name, value, conditions, cases[0], solver))
        except DEAD_ENDS:
            excluded.append(sp.Ne(name, value))
    if (main := cases[0].solution).quantile is not None:  # no trial point lies on a boundary
        closed = [c for c in density.assumed if c.is_Relational and c.rel_op in ("<=", ">=")]
        closed = [c if c.lhs.is_Symbol else c.reversed for c in closed]
        excluded += [new for c in closed if (new := _with_boundary(c, density, main)) != c]
    return Cases((*specials, *cases[::-1]), (*conditions, *excluded))


def _general_cases(density: Density, u: sp.Symbol, region: Region, solver: Solver) -> list[Case]:
    waiting = solver.plausible(density, region)
    if not waiting.size:
        waiting = region.subset(slice(1))
    if not waiting.size:
        raise Stuck("no values were found that meet the conditions")
    cases: list[Case] = []
    noted: list[sp.Basic] = []
    for _ in range(_MAX_WITNESSES):
        witness = Witness(waiting.point())
        with suppress(*DEAD_ENDS if cases else ()):
            case = _case(density, u, witness, region, solver)
            noted += case.alternatives[0]
            cases = _with_case(cases, case, region)
        covered = np.any(
            [waiting.satisfies(*c) for case in cases for c in case.alternatives], axis=0
        )
        waiting = waiting.subset(
            ~covered & ~_like_first(waiting, noted) & ~_mirrored(density, cases[0], waiting)
        )
        if not waiting.size:
            break
    return cases


def _like_first(points: Region, conditions: list[sp.Basic]) -> Mask:
    """The points that no condition tells from the first."""
    masks = [points.satisfies(condition) for condition in conditions]
    return np.all([np.ones(points.size, bool), *(mask == mask[0] for mask in masks)], axis=0)


def _mirrored(density: Density, main: Case, points: Region) -> Mask:
    """The points that only turn a sign that the shape does not see: of a scale σ, or a constant."""
    shape = density.formula.as_independent(density.variable, as_Add=False)[1]
    whole, mirrored = sp.Tuple(shape, density.lower, density.upper), np.zeros(points.size, bool)
    for name in density.parameters:
        if whole.xreplace({name: -name}) == whole and not sp.Tuple(*density.assumed).has(name):
            mirrored |= points.columns[name] * main.solution.witness.point[name] < 0
    return mirrored


def _case(density: Density, u: sp.Symbol, witness: Witness, region: Region, solver: Solver) -> Case:
    solution = solver.solve(density, u, witness)
    conditions = described([conditions_of(witness)], region) if density.parameters else ()
    conditions = tuple(_with_boundary(condition, density, solution) for condition in conditions)
    inside = region.subset(region.satisfies(*conditions))
    others = solver.plausible(density, inside).points(3, share=0.6)[1:] if inside.size else []
    return Case(solution, verified(solution, [witness.point, *others]), (conditions,), inside)


def _with_boundary(condition: sp.Basic, density: Density, solution: Solution) -> sp.Basic:
    """The inequality, strict unless the formulas carry on to its boundary."""
    name, bound = condition.args
    if not name.is_Symbol:
        return condition
    point = {**solution.witness.point, name: solution.witness.value(bound)}
    carries_on = False
    if solution.quantile is not None:
        levels = np.array([0.2, 0.7])
        x = evaluate(solution.quantile, {**point, solution.u: levels})
        cdf, f = (
            evaluate(e, {**point, density.variable: x}) for e in (solution.cdf, density.formula)
        )
        finite = np.isfinite(f).all() and 0 < evaluate(solution.mass, point) < np.inf
        carries_on = bool(finite and np.all(f > 0) and np.allclose(cdf, levels))
    return sp.Rel(name, bound, condition.rel_op[0] + "=" * carries_on, evaluate=False)


def _with_case(cases: list[Case], new: Case, region: Region) -> list[Case]:
    """The cases with one more, or with one of them widened if it gives the same formulas."""
    if cases and new.solution.quantile is None and cases[0].solution.quantile is not None:
        return cases
    for index, old in enumerate(cases):
        if _agree(old.solution, new.solution):
            alternatives = old.alternatives + new.alternatives
            inside = region.subset(np.any([region.satisfies(*c) for c in alternatives], axis=0))
            widened = replace(old, alternatives=alternatives, region=inside)
            return [*cases[:index], widened, *cases[index + 1 :]]
    return [*cases, new]


def _agree(old: Solution, new: Solution) -> bool:
    """Whether the old formulas are right at the new witness too."""
    ends = [[(piece.lower, piece.upper) for piece in solution.pieces] for solution in (old, new)]
    if ends[0] != ends[1]:
        return False
    point = new.witness.point
    places = [
        Span(new.variable, p.lower, p.upper, new.witness).middle(new.variable) for p in new.pieces
    ]
    trials = [{**point, new.variable: x, new.u: u} for x in places for u in (0.13, 0.9)]
    pairs = [(old.mass, new.mass), (old.cdf, new.cdf), (old.quantile or 0, new.quantile or 0)]
    return all(compare(sp.S(first), sp.S(second), trials).equal for first, second in pairs)


def _singular_values(
    cases: list[Case], conditions: tuple[sp.Basic, ...], inside: Region
) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """Values amid the allowed ones at which a formula divides by zero, or a case gives way."""
    parts = sp.Tuple(*(e for c in cases for e in (c.solution.cdf, c.solution.quantile or 0)))
    divisors = [p.base for p in parts.atoms(sp.Pow) if p.exp.is_negative]
    divisors = sorted(
        (d for d in divisors if d.free_symbols and d.free_symbols <= inside.columns.keys()), key=str
    )
    found: set[sp.Expr] = set()
    few = inside.subset(slice(_SCREENED_POINTS * 5))
    for factor in (f for divisor in divisors for f in sp.Mul.make_args(sp.factor(divisor))):
        for name in sorted(factor.free_symbols, key=str, reverse=True):
            line = coefficients(factor.as_base_exp()[0], name, 1)
            for value in [-line[1] / line[0]] if line and line[0].is_Number else map(sp.S, (0, 1)):
                if {name - value, value - name} & found or factor.xreplace({name: value}) != 0:
                    continue
                at = few.values(value)
                sides = [
                    Region({**few.columns, name: at + step}, few.size) for step in (-1e-9, 1e-9)
                ]
                if (sides[0].satisfies(*conditions) & sides[1].satisfies(*conditions)).any():
                    found.add(name - value)
                    if not any(c.xreplace({name: value}) is sp.false for c in conditions):
                        yield name, value


def _special_case(
    density: Density,
    u: sp.Symbol,
    name: sp.Symbol,
    value: sp.Expr,
    conditions: tuple[sp.Basic, ...],
    main: Case,
    solver: Solver,
) -> Case:
    at = {name: value}
    formula, lower, upper = (
        part.xreplace(at) for part in (density.formula, density.lower, density.upper)
    )
    if formula.has(sp.nan, sp.zoo) or formula == 0:
        raise Stuck("the formula is undefined there")
    assumed = tuple(condition.xreplace(at) for condition in density.assumed + conditions)
    special = Density(formula, density.variable, lower, upper, assumed)
    (case,) = _general_cases(special, u, Region.of(special.parameters, assumed), solver)
    if case.solution.quantile is None and main.solution.quantile is not None:
        raise Stuck("it has no closed form there")
    return replace(case, when=sp.Eq(name, value))
