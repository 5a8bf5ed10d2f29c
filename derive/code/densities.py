"""The log density and the two tails, for a language whose habit it is to give them too."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.arithmetic.program import Program
from derive.code.accuracy import Trial, tails
from derive.code.listing import Part, Routine, cases, local
from derive.code.routines import Domain
from derive.code.target import Lacking, Target
from derive.density import Values
from samplers.integers import IntegerLaw
from samplers.law import Array, Law, nudged

_USELESS = 1e-4  # the error at which a density is better left out

References = Sequence[tuple[Values, Law]]


def densities(
    logs: Iterable[Program],
    both_tails: tuple[Program, Program] | None,
    x: sp.Symbol,
    domain: Domain,
    built_in: Values,
    references: References,
    target: Target,
) -> tuple[list[Part], float]:
    """The best of the `logs` and its error, and the pair of tails if that matches the laws."""

    def error_of(routine: Routine) -> float:
        try:
            trial = Trial(target.link([routine], built_in))
        except Lacking:
            return np.inf
        return max(
            _error(trial, routine.name, [values[p] for p in domain.parameters], law, target)
            for values, law in references
        )

    found: list[Part] = []
    typical = {**built_in, **references[0][0]}
    least = _USELESS
    for program in logs:
        routine = _guarded("logpdf", program, x, domain, typical)
        if (error := error_of(routine)) < least:
            found, least = [routine], error
        if least <= target.tolerance:
            break
    if both_tails:
        cdf, sf = both_tails
        pair = [_guarded("cdf", cdf, x, domain, typical), _guarded("sf", sf, x, domain, typical)]
        found += pair * all(error_of(routine) <= target.tolerance for routine in pair)
    return found, least


def log_densities(
    formula: sp.Expr, x: sp.Symbol, values: Values, law: Law | None
) -> Iterator[Program]:
    """Ways to write the logarithm of a formula. With a law, they are normalised to match it."""
    if formula.has(sp.Integral):
        return
    for logarithm in (_term_by_term(formula), sp.log(formula, evaluate=False)):
        if law is not None:
            middle = law.ppf(np.array([0.4]))
            missing = law.logpdf(middle) - evaluate(logarithm, {**values, x: middle})
            logarithm += sp.Float(missing[0])
        yield Program((), logarithm)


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


def _guarded(name: str, formula: Program, x: sp.Symbol, domain: Domain, values: Values) -> Routine:
    inside = local("inside")
    below, above = {"logpdf": (-sp.oo, -sp.oo), "cdf": (0, 1), "sf": (1, 0)}[name]
    outside = []
    sides = zip((below, above), (domain.lower, domain.upper), ("<", ">"), strict=True)
    for value, end, beyond in sides:
        # At a finite end the tails are already 0 and 1, but the density may be positive.
        holds_there = name == "logpdf" and not np.isnan(
            evaluate(formula, {**values, x: evaluate(end, values)})
        )
        relation = "==" if end.is_infinite else beyond if holds_there else f"{beyond}="
        outside.append((value, sp.Rel(x, end, relation, evaluate=False)))
    body = Program(
        (*formula.lines, (inside, formula.result)),
        cases(domain.refusal(), *outside, otherwise=inside),
    )
    return Routine(name, (x, *domain.parameters), body)


def _error(trial: Trial, name: str, arguments: list[Array], law: Law, target: Target) -> float:
    """How far the results lie from those that the law gives within the tolerance of the same x."""
    p = tails(target.dtype)[::16]
    x = np.concatenate([law.ppf(p), law.isf(p), [law.lower, law.upper]])
    x = x[np.isfinite(x)]
    if name == "logpdf" and not isinstance(law, IntegerLaw):
        x = x[(x > law.lower) & (x < law.upper)]  # at an end, any value would do
    around = [x, nudged(x, -target.tolerance), nudged(x, target.tolerance)]
    around = [x] if isinstance(law, IntegerLaw) else around
    true = np.array([getattr(law, name)(np.clip(each, law.lower, law.upper)) for each in around])
    got = trial(name, x, *arguments)
    scale = np.maximum(abs(true[0]), 1 if name == "logpdf" else np.finfo(float).tiny)
    with np.errstate(all="ignore"):
        errors = np.maximum(true.min(axis=0) - got, got - true.max(axis=0)) / scale
    return float(np.max(np.nan_to_num(errors, nan=np.inf), where=got != true[0], initial=0))
