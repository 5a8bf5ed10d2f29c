"""Standalone source code for a sampler, in seven languages.

A derivation becomes routines and tables in no language (`listing`), which are linked with helpers
for what the target lacks (`target`), measured against the verified law (`accuracy`), and printed.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from derive.code.header import header
from derive.code.joint import Joint
from derive.code.masses import Mass, Outcomes
from derive.code.target import Target
from derive.code.univariate import Univariate
from derive.errors import Error
from derive.values import read_values

if TYPE_CHECKING:
    from derive.derivation import Derivation

__all__ = ["emit"]


def emit(
    derivation: "Derivation",
    language: str,
    values: Mapping[Any, Any],
    *,
    name: str = "dist",
    dtype: Any = None,
    tolerance: float | None = None,
) -> str:
    """The source of one file. Given values are built in; other parameters become arguments."""
    recipe: Any = derivation.recipe
    target = Target.read(language, name, dtype, tolerance, recipe.tolerance)
    given = read_values(recipe, values, partial=True)
    for symbol, value in given.items():
        if value.ndim:
            raise Error(
                "parameter",
                f"Only one value of {symbol} can be built into code. Leave it out, and it becomes "
                "an argument.",
            )
    writer: Any = Joint if derivation.kind == "joint" else Univariate
    if derivation.kind == "mass":
        writer = Mass if recipe.outcomes is None else Outcomes
    made = writer(recipe, given, target).write()
    listing = replace(made.listing, header=header(derivation, given, target, made))
    return target.language(listing).source()
