"""From the decisions noted during a derivation to a short list of conditions on the parameters."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations

import numpy as np
import sympy as sp

from derive.region import Region
from derive.symbolic.kernels import coefficients
from derive.symbolic.span import DEAD_ENDS, Fact, Span, Witness
from derive.symbolic.tidy import size
from samplers.law import Mask


def conditions_of(witness: Witness) -> list[sp.Basic]:
    """Inequalities in the parameters under which every decision stays as it was at the witness."""
    scratch = Witness(witness.point, list(dict.fromkeys(witness.facts)), witness.tidied)
    found: list[sp.Basic] = []
    seen: set[Fact] = set()
    for fact in scratch.facts:  # taking a limit can add to the list
        if fact not in seen and fact.expression.free_symbols <= _known(fact, witness):
            seen.add(fact)
            with suppress(*DEAD_ENDS):
                found += _inequalities(fact, scratch)
    return list(dict.fromkeys(found))


def _known(fact: Fact, witness: Witness) -> set[sp.Symbol]:
    return {*witness.point, *([fact.span.variable] if fact.span else [])}


def _inequalities(fact: Fact, witness: Witness) -> Iterator[sp.Basic]:
    if fact.span is None:
        yield from _factor_signs(fact.expression, witness, strict=True)
        return
    span = Span(fact.span.variable, fact.span.start, fact.span.end, witness)
    if sp.Tuple(fact.expression, span.start, span.end).free_symbols == {span.variable}:
        return
    constant, shape = fact.expression.as_independent(span.variable, as_Add=False)
    yield from _factor_signs(constant, witness, strict=True)
    places = [span.start, span.end]
    if quadratic := coefficients(shape, span.variable, 2):
        vertex = -quadratic[1] / (2 * quadratic[0])
        if witness.peek(vertex - span.start) * witness.peek(span.end - vertex) > 0:
            yield from _factor_signs(shape.xreplace({span.variable: vertex}), witness, strict=False)
    for place in places:
        yield from _factor_signs(span.limit(shape, place), witness, strict=False)


def _factor_signs(constant: sp.Expr, witness: Witness, strict: bool) -> Iterator[sp.Basic]:
    """That each factor keeps its sign. For a power or a logarithm, this is said of its inside."""
    if not constant.free_symbols or constant.has(sp.oo, -sp.oo):
        return
    if constant.is_Add and constant.is_rational_function():
        constant = sp.factor(constant)
    for factor in sp.Mul.make_args(constant):
        if isinstance(factor, sp.exp | sp.erfc | sp.cosh) or (factor.is_Pow and factor.exp.is_even):
            continue
        if factor.is_Pow:
            yield from _factor_signs(factor.base, witness, strict or not factor.exp.is_positive)
        elif isinstance(factor, sp.log):
            yield from _factor_signs(factor.args[0] - 1, witness, strict)
        elif isinstance(factor, sp.gamma | sp.beta | sp.sinh | sp.tanh | sp.atan | sp.erf | sp.Abs):
            for argument in factor.args:
                yield from _factor_signs(argument, witness, strict)
        elif factor.free_symbols and (sign := witness.peek(factor)):
            yield _inequality(sign * factor, strict)


def _inequality(positive: sp.Expr, strict: bool) -> sp.Basic:
    """`positive > 0` as a person would write it: k > 1, a < b."""
    operator = ">" if strict else ">="
    if len(positive.free_symbols) == 1:
        (name,) = positive.free_symbols
        if line := coefficients(positive, name, 1):
            operator = operator if line[0] > 0 else operator.replace(">", "<")
            return sp.Rel(name, -line[1] / line[0], operator, evaluate=False)
    minus = sp.Add(
        *(term for term in sp.Add.make_args(positive) if term.could_extract_minus_sign())
    )
    return sp.Rel(positive - minus, -minus, operator, evaluate=False)


def described(alternatives: Sequence[Sequence[sp.Basic]], region: Region) -> tuple[sp.Basic, ...]:
    """The fewest and plainest conditions that pick the same points as "one of the alternatives"."""
    target = np.any([region.satisfies(*conditions) for conditions in alternatives], axis=0)
    noted = list(dict.fromkeys(c for conditions in alternatives for c in conditions))
    plain = [c for c in _plain_conditions(list(region.columns)) if c not in noted]
    masks = {condition: region.satisfies(condition) for condition in noted + plain}
    kept = [condition for condition, mask in masks.items() if mask[target].all()]
    # Rounding upsets a long condition at a few extreme points, so the ordinary ones decide.
    ordinary = np.arange(region.size) < 0.6 * region.size

    def picks(conditions: list[sp.Basic]) -> Mask:
        return np.all([np.ones_like(target), *(masks[c] for c in conditions)], axis=0)

    if len(alternatives) > 1 and (picks(kept) != target)[ordinary].any():
        return (sp.Or(*(sp.And(*described([conditions], region)) for conditions in alternatives)),)
    for condition in sorted(kept, key=lambda c: (size(c), c in plain), reverse=True):
        others = [c for c in kept if c != condition]
        lost = picks(others) != picks(kept)
        if not (lost if size(condition) < 5 else lost & ordinary).any():
            kept = others
    return tuple(sorted(kept, key=lambda c: (str(c.lhs), ">" not in c.rel_op)))


def _plain_conditions(names: list[sp.Symbol]) -> Iterator[sp.Basic]:
    for name in names:
        for bound in (0, 1, -1):
            yield from (name > bound, name < bound)
    yield from (first > second for first, second in permutations(names, 2))
