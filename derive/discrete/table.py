"""The derivation that starts from a table of outcomes and their weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from numbers import Integral, Real
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.symbol import Str

from derive.arithmetic.floats import EPSILON
from derive.arithmetic.precise import precise
from derive.density import Values
from derive.derivation import Derivation
from derive.discrete import explain
from derive.discrete.recipe import for_each
from derive.discrete.sampler import TableSampler
from derive.errors import Error
from derive.explain.names import Names, equation
from derive.formula import read_expression
from derive.notation import symbol
from derive.region import Point
from derive.steps import Step
from derive.symbolic.solution import by_cases
from samplers.law import Law
from samplers.series import Series


@dataclass(frozen=True)
class TableRecipe:
    """Its law is on the places 0, 1, ... of the outcomes."""

    outcomes: tuple[Any, ...]
    weights: tuple[sp.Expr | float, ...]
    variable: sp.Symbol
    parameters: tuple[sp.Symbol, ...]
    assumed: tuple[sp.Basic, ...]
    tolerance: float
    optional: tuple[sp.Symbol, ...] = ()
    forms: None = None

    def sampler(self, values: Values) -> TableSampler:
        outcomes, name = _array(self.outcomes), self.variable.name
        return TableSampler(self.law(values), outcomes, tolerance=self.tolerance, variable=name)

    def law(self, values: Values) -> Law:
        return for_each(values, self._single)

    def _single(self, point: Point) -> Series:
        weights = [precise(w, point) if isinstance(w, sp.Expr) else w for w in self.weights]
        for outcome, weight in zip(self.outcomes, weights, strict=True):
            if weight.imag or not 0 <= weight < np.inf:
                cause: Any = "complex" if weight.imag else "negative" if weight < 0 else "diverges"
                raise Error(
                    cause,
                    f"The weight of {outcome!r} is {weight}. Give a finite number, 0 or more.",
                )
        if not (largest := max(weights)):
            raise Error("zero", "Every weight is 0, so the table has no mass. Make one positive.")
        scaled = np.array([weight / largest for weight in weights], float)
        first, last = np.flatnonzero(scaled)[[0, -1]]
        return Series(np.arange(scaled.size, dtype=float), scaled, (first, last), error=EPSILON)


def derive_table(
    table: Mapping[Any, Any], k: sp.Symbol, assumed: tuple[sp.Basic, ...], tolerance: float
) -> Derivation:
    rows = [(_outcome(outcome), _weight(outcome, weight)) for outcome, weight in table.items()]
    if not rows:
        raise Error("empty-support", "The table is empty. Give outcomes and weights: {1: 3, 2: 1}.")
    if numeric := all(_is_number(outcome) for outcome, _ in rows):
        rows.sort(key=lambda row: row[0])
    outcomes, weights = zip(*rows, strict=True)
    written = [weight for weight in weights if isinstance(weight, sp.Expr)]
    parameters = tuple(sorted(sp.Tuple(*written).free_symbols, key=str))
    if k in parameters:
        raise Error(
            "parameter", f"A weight uses {k}, the name of the outcome. Pass another `variable`."
        )
    recipe = TableRecipe(outcomes, weights, k, parameters, assumed, tolerance)
    if not parameters:
        recipe.law({})
    names, omitted = Names(k, parameters), max(len(rows) - explain.MOST_SHOWN, 0)
    shown = [_shown(outcome) for outcome in outcomes[: explain.MOST_SHOWN]]
    exact = [read_expression(weight) for weight in weights[: explain.MOST_SHOWN]]
    total = sp.expand(sp.Add(*exact, *written[len(exact) :]))
    if omitted:
        total = sp.Add(*written, sp.Float(sum(w for w in weights if isinstance(w, float)), 12))
        total = sp.S.One if total.is_number and abs(total - 1) < 1e-11 else total
    head = names.f if total == 1 else names.g
    lines = tuple(equation(head(outcome), w) for outcome, w in zip(shown, exact, strict=True))
    edges, whole = running_shares(exact, total), sp.Add(*map(head, shown), evaluate=False)
    if omitted:
        whole = sp.Sum(head(symbol(f"{k}_i")), (symbol("i"), 1, len(rows)))
    steps = (
        Step("State the table", "These are the weights as they were understood.", lines),
        explain.normalisation(whole, total, names, "proved"),
        explain.intervals(shown, edges, names, omitted),
        explain.looked_up(names, len(rows)),
    )
    pdf = cdf = quantile = None
    if numeric and not omitted:
        pdf = sp.Piecewise(
            *((w / total, sp.Eq(k, x)) for x, w in zip(shown, exact, strict=True)), (0, True)
        )
        cdf, quantile = stairs(shown, edges, names)
    signs = tuple(dict.fromkeys(weight >= 0 for weight in written if weight.free_symbols))
    return Derivation(
        kind="mass",
        method="inverse",
        variable=k,
        support=(shown[0], _shown(outcomes[-1])),
        u=names.u,
        parameters=parameters,
        conditions=(*assumed, *(sign for sign in signs if sign is not sp.true)),
        pdf=pdf,
        cdf=cdf,
        quantile=quantile,
        steps=steps,
        recipe=recipe,
    )


def running_shares(weights: Sequence[sp.Expr], total: sp.Expr) -> list[sp.Expr]:
    return [sp.expand(part) / total for part in accumulate(weights, initial=sp.S.Zero)]


def stairs(
    outcomes: Sequence[sp.Expr], edges: Sequence[sp.Expr], names: Names
) -> tuple[sp.Expr, sp.Expr]:
    """The CDF and the quantile, with a case for each outcome."""
    below = [(edge, names.x < outcome) for outcome, edge in zip(outcomes, edges, strict=False)]
    *reached, (last, _) = [
        (outcome, names.u <= end)
        for outcome, start, end in zip(outcomes, edges, edges[1:], strict=False)
        if start != end
    ]
    return by_cases([*below, (sp.S.One, sp.true)]), by_cases([*reached, (last, sp.true)])


def _is_number(outcome: Any) -> bool:
    return isinstance(outcome, Real) and not isinstance(outcome, bool)


def _outcome(outcome: Any) -> Any:
    if isinstance(outcome, np.generic):
        outcome = outcome.item()
    if not _is_number(outcome):
        return outcome
    if outcome != outcome:
        raise Error("parameter", "An outcome is NaN. Give it a name, such as 'missing'.")
    return int(outcome) if isinstance(outcome, Integral) else float(outcome)


def _weight(outcome: Any, weight: Any) -> sp.Expr | float:
    """Plain numbers stay floats, so that a long table does not wait for SymPy."""
    if isinstance(weight, float | np.floating) or (
        isinstance(weight, int | np.integer) and abs(int(weight)) < 2**53
    ):
        return float(weight)
    try:
        return read_expression(weight)
    except Error as error:
        raise Error(error.cause, f"In the weight of {outcome!r}: {error}") from None


def _shown(outcome: Any) -> sp.Basic:
    return read_expression(outcome) if _is_number(outcome) else Str(str(outcome))


def _array(outcomes: tuple[Any, ...]) -> np.ndarray:
    """The outcomes as they are: NumPy would turn a mixture into text, and tuples into rows."""
    kinds = set(map(type, outcomes))
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        array = np.array(outcomes)
        if array.tolist() == list(outcomes):
            return array
    return np.fromiter(outcomes, object, len(outcomes))
