"""Derivations that start from a CDF, a survival function or a hazard."""

from typing import Any

import sympy as sp

from derive.derivation import Derivation
from derive.formula import Formula, read_formula
from derive.lifetime.derivation import derive_lifetime
from derive.lifetime.given import Given, Kind
from derive.options import Options

__all__ = ["from_cdf", "from_hazard", "from_sf"]


def from_cdf(
    cdf: Any,
    support: Any = None,
    *,
    variable: Any = None,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float = 1e-12,
) -> Derivation:
    """Derive a sampler from a CDF. The other arguments are those of `from_pdf`.

    The CDF is 0 below the support and 1 above it. A jump, inside or at a finite end, is an atom.
    """
    return _derive("CDF", cdf, support, variable, assume, Options(method, timeout, tolerance))


def from_sf(
    sf: Any,
    support: Any = None,
    *,
    variable: Any = None,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float = 1e-12,
) -> Derivation:
    """Derive a sampler from a survival function, 1 - CDF. It is otherwise like `from_cdf`."""
    options = Options(method, timeout, tolerance)
    return _derive("survival function", sf, support, variable, assume, options)


def from_hazard(
    hazard: Any,
    support: Any = None,
    *,
    variable: Any = None,
    assume: Any = (),
    method: str = "auto",
    timeout: float = 10,
    tolerance: float = 1e-12,
) -> Derivation:
    """Derive a sampler from a hazard rate. The other arguments are those of `from_pdf`.

    Its integral over the support must be infinite. Where no lower end is stated, that is 0.
    """
    return _derive("hazard", hazard, support, variable, assume, Options(method, timeout, tolerance))


def _derive(
    kind: Kind, source: Any, support: Any, variable: Any, assume: Any, options: Options
) -> Derivation:
    read = read_formula(source, variable=variable, support=support, assume=assume)
    if kind == "hazard" and variable is None and _is_a_rate(read.variable.name, str(source)):
        read = read_formula(source, variable="t", support=support, assume=assume)
    from_zero = kind == "hazard" and support is None and _lacks_a_start(read)
    lower = sp.S.Zero if from_zero else read.lower
    given = Given(
        read.expression, read.variable, lower, read.upper, read.conditions, kind, from_zero
    )
    return derive_lifetime(given, options).in_symbols(read.originals)


def _is_a_rate(name: str, source: str) -> bool:
    """A lone name is taken for the variable, but `lambda` and `1/theta` are constant hazards."""
    return len(name) > 1 and name != "tau" and "=" not in source


def _lacks_a_start(read: Formula) -> bool:
    """Whether the text gives no lower end, as in `2 for t < 1, 3 otherwise`, and 0 could be one."""
    says_whole_line = (
        read.support_stated and read.upper.is_infinite and not read.expression.has(sp.Piecewise)
    )
    return read.lower == -sp.oo and not says_whole_line and not read.upper.is_nonpositive
