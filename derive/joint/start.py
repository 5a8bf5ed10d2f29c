"""The derivation that starts from a joint density."""

from dataclasses import replace
from typing import Any

import sympy as sp

from derive.derivation import Derivation
from derive.explain.names import Names
from derive.joint.density import JointDensity
from derive.joint.explain import Explanation
from derive.joint.plan import Plan, Search
from derive.joint.reading import read_joint
from derive.joint.recipe import JointRecipe
from derive.joint.refusals import require_density
from derive.options import Options, refuse_if_forced
from derive.symbolic.solution import by_cases


def from_joint_pdf(
    pdf: Any,
    support: Any = None,
    *,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float | None = None,
) -> Derivation:
    """Derive a sampler from a density in two or three variables, which need not be normalised.

    `support` gives the two bounds of each variable, and they may use the variables before it:
    {"x": (0, 1), "y": (0, "x")}. Its order is that of the columns of the draws. A `tolerance`
    that is given is met, or the sampler is refused; left out, it is 1e-12 for closed forms, and a
    probability of 1e-5 for a table. The other arguments are those of `from_pdf`.
    """
    options = Options(method, timeout, Options.tolerance if tolerance is None else tolerance)
    given, variables, originals = read_joint(pdf, support, assume)
    scale = _cancelled(given)
    density = replace(given, formula=given.formula / scale)
    if not density.parameters:
        require_density(density, {})
    names = Names(variables[0], (*variables, *given.parameters))
    search = Search(density, variables, names, options)
    recipe = JointRecipe(density, scale, search.best(), options.tolerance, tolerance is not None)
    law = None if density.parameters else recipe.fixed
    plan = law.plan if law else recipe.plan
    why = _why_numeric(search, options)
    if recipe.plan.closed and not plan.closed:
        why = "A closed form was found, but could not be shown to hold all over the support."
    if not plan.closed and method != "numeric":
        refuse_if_forced(options, why)
    if method == "box-muller" and not plan.is_box_muller:
        refuse_if_forced(options, "This is not a normal density on the whole plane.")
    explanation = Explanation(given, scale, plan, names, search.u, law, recipe.table_tolerance)
    return Derivation(
        kind="joint",
        method="numeric" if not plan.closed else "box-muller" if plan.is_box_muller else "inverse",
        variable=variables,
        support=tuple(given.ranges[x] for x in variables),
        u=search.u,
        parameters=recipe.parameters,
        conditions=(*given.assumed, *plan.found),
        pdf=density.formula / plan.mass,
        cdf=None,
        quantile=_quantiles(plan) if plan.closed else None,
        steps=tuple(explanation.steps(why)),
        recipe=recipe,
    ).in_symbols(originals)


def _cancelled(density: JointDensity) -> sp.Expr:
    """The constant factors whose parameters occur nowhere else."""
    constant, shape = density.formula.as_independent(*density.ranges, as_Add=False)
    needed = sp.Tuple(shape, *density.ranges.values()).free_symbols
    return sp.Mul(*(f for f in sp.Mul.make_args(constant) if f.free_symbols - needed))


def _why_numeric(search: Search, options: Options) -> str:
    if options.method == "numeric":
        return "The numeric method was asked for."
    if search.timed_out:
        return f"The search for a closed form was stopped by the timeout of {options.timeout:g} s."
    return "In no order that the bounds allow does every CDF have a closed inverse."


def _quantiles(plan: Plan) -> tuple[sp.Expr, ...]:
    """Each variable in the uniforms alone."""
    drawn: dict[sp.Symbol, sp.Expr] = {}
    for stage in plan.stages:
        assert stage.solved is not None
        drawn[stage.variable] = _substituted(stage.solved.quantile, drawn)
    return tuple(_substituted(output, drawn) for output in plan.outputs.values())


def _substituted(expression: sp.Expr, drawn: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Inner cases are moved outside, since SymPy cannot hold cases in the condition of a case."""
    if not expression.has(sp.Piecewise):
        return expression.xreplace(drawn)
    with sp.evaluate(False):
        for x, value in drawn.items():
            for node in sp.preorder_traversal(value) if expression.has(x) else ():
                if node.is_Piecewise:
                    branches = [
                        ({x: value.xreplace({node: part})}, when) for part, when in node.args
                    ]
                    return by_cases([(_substituted(expression, drawn | b), c) for b, c in branches])
        return expression.xreplace(drawn)
