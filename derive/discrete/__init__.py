"""The derivation that starts from a mass function: a table of weights, or a formula."""

from typing import Any

from derive.density import Density
from derive.derivation import Derivation
from derive.discrete.formula import derive_mass
from derive.discrete.table import derive_table
from derive.errors import Error
from derive.formula import canonical_name, read_condition, read_formula
from derive.notation import symbol
from derive.options import Options


def from_pmf(
    pmf: Any,
    support: Any = None,
    *,
    variable: Any = None,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float = 1e-12,
) -> Derivation:
    """Derive a sampler from a formula on the integers, or from a mapping of outcomes to weights.

    Neither need be normalised. `support` is the first and the last integer, both included. The
    other arguments are those of `from_pdf`.
    """
    options = Options(method, timeout, tolerance)
    if method == "box-muller":
        raise Error("unsupported", 'Box-Muller draws from a normal density. Use method="auto".')
    if hasattr(pmf, "items"):
        if support is not None:
            raise Error("parameter", "A table lists its own outcomes. Leave out the support.")
        conditions = (
            [assume] if isinstance(assume, str) or not hasattr(assume, "__iter__") else assume
        )
        assumed = tuple(
            part for one in conditions if one is not None for part in read_condition(one)
        )
        name = symbol(canonical_name(variable or "k"))
        return derive_table(pmf, name, assumed, tolerance).in_symbols({})
    if hasattr(pmf, "__len__") and not isinstance(pmf, str | bytes):
        raise Error(
            "syntax", "Give each weight its outcome, as in from_pmf(dict(enumerate(weights)))."
        )
    read = read_formula(pmf, variable=variable, support=support, assume=assume, discrete=True)
    mass = Density(read.expression, read.variable, read.lower, read.upper, read.conditions)
    return derive_mass(mass, options).in_symbols(read.originals)
