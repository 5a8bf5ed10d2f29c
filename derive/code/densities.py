"""The log density and the two tails, for a language whose habit it is to give them too."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.arithmetic.program import Program
from derive.code.accuracy import Trial, tails
from derive.code.listing import Routine, cases, local, number
from derive.code.routines import Domain
from derive.code.target import Lacking, Target
from derive.density import Values
from samplers.law import Array, Law, nudged

References = Sequence[tuple[Values, Law]]


def densities(
    recipe: Any, domain: Domain, given: Values, references: References, target: Target
) -> list[Routine]:
    """Those of `logpdf`, `cdf` and `sf` that can be printed and agree with the laws."""

    def is_right(routine: Routine) -> bool:
        try:
            trial = Trial(target.link([routine], given))
        except Lacking:
            return False
        return all(
            _agrees(trial, routine.name, [values[p] for p in domain.parameters], law, target)
            for values, law in references
        )

    x = recipe.density.variable
    logs = (
        _guarded("logpdf", program, x, domain, -sp.oo, -sp.oo)
        for program in _log_densities(recipe, domain, given, references[0][1])
    )
    found = list(filter(None, [next(filter(is_right, logs), None)]))
    if hasattr(recipe.forms, "cdf"):
        pair = [
            _guarded("cdf", recipe.forms.cdf, x, domain, 0, 1),
            _guarded("sf", recipe.forms.sf, x, domain, 1, 0),
        ]
        found += pair * all(map(is_right, pair))
    return found


def _log_densities(recipe: Any, domain: Domain, values: Values, law: Law) -> Iterator[Program]:
    if hasattr(recipe.forms, "logpdf"):
        yield recipe.forms.logpdf
    if domain.parameters:
        return
    formula, x = recipe.density.formula, recipe.density.variable
    middle = law.ppf(np.array([0.4]))
    for logarithm in (sp.log(formula, evaluate=False), _term_by_term(formula)):
        at_middle = evaluate(logarithm, {**values, x: middle})
        yield Program((), logarithm + number(float((law.logpdf(middle) - at_middle)[0])))


def _term_by_term(formula: sp.Expr) -> sp.Expr:
    """The logarithm as a sum, which stays in range where the factors overflow."""
    if formula.is_Mul:
        return sp.Add(*map(_term_by_term, formula.args))
    if formula.is_Pow:
        return formula.exp * _term_by_term(formula.base)
    if isinstance(formula, sp.factorial):
        return sp.loggamma(formula.args[0] + 1)
    if isinstance(formula, sp.binomial):
        return _term_by_term(formula.rewrite(sp.gamma))
    if isinstance(formula, sp.gamma):
        return sp.loggamma(*formula.args)
    return formula.exp if isinstance(formula, sp.exp) else sp.log(sp.Abs(formula, evaluate=False))


def _guarded(
    name: str, formula: Program, x: sp.Symbol, domain: Domain, below: Any, above: Any
) -> Routine:
    inside = local("inside")
    # The density may be positive at a finite end, where the tails are already 0 and 1.
    less, more = (sp.Lt, sp.Gt) if name == "logpdf" else (sp.Le, sp.Ge)
    ends = (domain.lower, less(x, domain.lower)), (domain.upper, more(x, domain.upper))
    outside = [
        (value, sp.Eq(x, number(float(end))) if end.is_infinite else test)
        for value, (end, test) in zip((below, above), ends, strict=True)
    ]
    body = Program(
        (*formula.lines, (inside, formula.result)),
        cases(domain.refusal(), *outside, otherwise=inside),
    )
    return Routine(name, (x, *domain.parameters), body)


def _agrees(trial: Trial, name: str, arguments: list[Array], law: Law, target: Target) -> bool:
    """Whether each result is near one that the law gives within the tolerance of the same x."""
    p = tails(target.dtype)[::16]
    x = np.concatenate([law.ppf(p), law.isf(p)])
    x = x[(x > law.lower) & (x < law.upper)]
    around = [x, nudged(x, -target.tolerance), nudged(x, target.tolerance)]
    true = np.array([getattr(law, name)(np.clip(each, law.lower, law.upper)) for each in around])
    got = trial(name, x, *arguments)
    slack = 10 * target.tolerance * (np.maximum(abs(true[0]), 1) if name == "logpdf" else true[0])
    with np.errstate(invalid="ignore"):
        near = (got >= true.min(axis=0) - slack) & (got <= true.max(axis=0) + slack)
    return bool(np.all(near | (got == true[0])))
