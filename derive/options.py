"""The settings that every starting point takes."""

import math
from dataclasses import dataclass
from numbers import Real

from derive.errors import Error

METHODS = ("auto", "inverse", "box-muller", "numeric")
_FINEST_TOLERANCE = 1e-15


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    timeout: float = 10
    tolerance: float = 1e-12

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise Error(
                "parameter", f"There is no method {self.method!r}. Use one of {', '.join(METHODS)}."
            )
        if not isinstance(self.timeout, Real) or not 0 <= float(self.timeout) <= math.inf:
            raise Error("parameter", f"timeout must be a number of seconds, not {self.timeout!r}.")
        if (
            not isinstance(self.tolerance, Real)
            or not _FINEST_TOLERANCE <= float(self.tolerance) < 1
        ):
            raise Error(
                "parameter",
                f"tolerance must be a relative error from {_FINEST_TOLERANCE:g} to below 1, not {self.tolerance!r}.",
            )
