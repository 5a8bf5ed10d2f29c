"""The derivation that starts from a density."""

from typing import Any

from derive.density import Density
from derive.derivation import Derivation
from derive.formula import read_formula
from derive.notation import symbol
from derive.recipe import DensityRecipe


def from_pdf(
    pdf: Any,
    support: Any = None,
    *,
    variable: Any = None,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float = 1e-12,
) -> Derivation:
    """Derive a sampler from a density, which need not be normalised."""
    read = read_formula(pdf, variable=variable, support=support, assume=assume)
    density = Density(read.expression, read.variable, read.lower, read.upper, read.conditions)
    return Derivation(
        "density",
        "numeric",
        density.variable,
        (density.lower, density.upper),
        symbol("u"),
        density.parameters,
        density.assumed,
        None,
        None,
        None,
        (),
        recipe=DensityRecipe(density, tolerance),
    )
