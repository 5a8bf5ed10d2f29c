"""The comment at the top of a file: what it samples, how, and how well."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.code.listing import Listing
from derive.code.target import Target
from derive.density import Values
from derive.render import plain

if TYPE_CHECKING:
    from derive.derivation import Derivation

_LONGEST = 600  # characters of one fact


@dataclass(frozen=True)
class Made:
    """A listing, and what the header must say about it."""

    listing: Listing
    method: str
    error: float
    points: tuple[Values, ...] = ()  # where the error was measured
    conditions: tuple[sp.Basic, ...] = ()
    notes: tuple[str, ...] = ()


def header(derivation: "Derivation", given: Values, target: Target, made: Made) -> tuple[str, ...]:
    conditions = ", ".join(map(plain, made.conditions))
    facts = [
        *_definition(derivation),
        ("Built in", ", ".join(f"{symbol} = {value:.15g}" for symbol, value in given.items())),
        ("Conditions", conditions and f"{conditions}; other values give NaN"),
        ("Method", made.method),
        ("Error", _error(made, target)),
        *(("Note", note) for note in made.notes),
    ]
    lines = [f"{label + ':':11} {_shortened(text)}" for label, text in facts if text]
    return f"{target.name}: a sampler written by derive.", target.language.usage, "", *lines


def _definition(derivation: "Derivation") -> list[tuple[str, str]]:
    recipe: Any = derivation.recipe
    if outcomes := getattr(recipe, "outcomes", None):
        pairs = islice(zip(outcomes, recipe.weights, strict=True), _LONGEST)
        return [("Weights", ", ".join(f"{o!r}: {plain(sp.S(w))}" for o, w in pairs))]
    if derivation.kind == "joint":
        ranges = recipe.density.ranges.items()
        support = ", ".join(_range(variable, *ends) for variable, ends in ranges)
    else:
        support = _range(derivation.variable, *derivation.support)
    if definition := getattr(recipe, "definition", None):
        return [(definition[0], plain(definition[1])), ("Support", support)]
    formula = f"proportional to {plain(recipe.density.formula)}"
    if derivation.kind == "mass":
        return [("Mass", formula), ("Support", f"{support}, in whole numbers")]
    return [("Density", formula), ("Support", support)]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} ..."


def _range(variable: sp.Symbol, lower: sp.Expr, upper: sp.Expr) -> str:
    return f"{variable} from {plain(lower)} to {plain(upper)}"


def _error(made: Made, target: Target) -> str:
    spans = []
    for symbol in made.listing.parameters:
        values = [float(point[symbol]) for point in made.points]
        spans.append(f"{symbol} from {min(values):.3g} to {max(values):.3g}")
    where = f", at {len(made.points)} sets of values with {', '.join(spans)}" if spans else ""
    return (
        f"{made.error:.1e}, relative in the value or in tail probability: the worst measured in "
        f"{target.dtype.name}, for tails down to 2^-53{where}"
    )
