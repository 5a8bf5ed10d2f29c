"""Ways of sampling that the checker does not judge. A right line of theirs would look wrong."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from derive.checker.claims import Claims
from derive.checker.findings import NOT_A_SAMPLER, Finding
from derive.checker.scope import Scope


def other_method(claims: Claims, scope: Scope, findings: Sequence[Finding]) -> str | None:
    """What the derivation seems to be, if not an inversion or a change of variables."""
    equations = claims.equations
    if any(equation.whole.has(sp.floor, sp.ceiling) for equation in equations):
        return "for a discrete law"
    if any(_is_acceptance(c, scope) for equation in equations for c in equation.conditions):
        return "by rejection"
    is_sum = any(topic.law.formula.is_Add for topic in scope.topics)
    parts = sum(finding.message == NOT_A_SAMPLER for finding in findings)
    return "by mixing" if is_sum and parts > 1 else None


def _is_acceptance(condition: Any, scope: Scope) -> bool:
    """Whether it is a test on two random numbers, as U < g(X) is. Y < X is only a region."""
    names = {name for name in condition.free_symbols if name.name[0].isupper()}
    values = [scope.attempt(name) for name in names]
    inputs = sp.Tuple(*(value for value in values if value is not None)).free_symbols
    is_test = any(map(scope.is_uniform, names)) or (len(names) == 1 and 1 in condition.args)
    return is_test and sum(map(scope.is_uniform, inputs)) > 1
