"""The comment at the top of a file: what it samples, how, and how well."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.code.guards import Limits, described
from derive.code.listing import Listing
from derive.code.tables import DEEPEST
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
    limits: Limits = Limits()


def header(derivation: "Derivation", given: Values, target: Target, made: Made) -> tuple[str, ...]:
    facts = [
        *_definition(derivation),
        ("Built in", ", ".join(f"{symbol} = {value:.15g}" for symbol, value in given.items())),
        ("Conditions", _conditions(made)),
        ("Method", made.method),
        ("Error", _error(made, target)),
        *(("Note", note) for note in made.notes),
    ]
    lines = [f"{label + ':':11} {_shortened(text)}" for label, text in facts if text]
    return f"{target.name}: a sampler written by derive.", target.language.usage, "", *lines


def _conditions(made: Made) -> str:
    limits = made.limits
    floors = [
        g
        for g in limits.guards
        if (g.shape, g.side) == ("value", -1) and g.limit > 0 and not g.is_general
    ]
    implied = {sign(g.expression, 0) for g in floors for sign in (sp.Gt, sp.Ge, sp.Ne)}
    stated = [plain(each) for each in made.conditions if each not in implied]
    stated += described(limits.guards)
    lower, upper = ("2^-53" if least == DEEPEST else f"{least:g}" for least in limits.reach)
    if lower == upper != "0":
        stated.append(f"tails down to {lower}")
    else:
        sides = ("lower", lower), ("upper", upper)
        stated += [f"{side} tail down to {least}" for side, least in sides if least != "0"]
    stated += ["no overflow"] * limits.overflows
    return f"{', '.join(stated)}; other values give NaN" if stated else ""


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
    where = f", at {len(made.points)} ordinary sets of values" * bool(made.listing.parameters)
    return (
        f"{made.error:.1e}, relative in the value or in tail probability: the worst measured in "
        f"{target.dtype.name}, for tails down to 2^-53{where}. "
        f"The tolerance is {target.tolerance:g}"
    )
