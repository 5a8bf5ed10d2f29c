"""The settings that every starting point takes, and symbolic work under them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

from derive.deadline import TimeUp, deadline
from derive.errors import Error
from derive.symbolic.span import DEAD_ENDS, Stuck

T = TypeVar("T")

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
                f"tolerance must be a relative error from {_FINEST_TOLERANCE:g} to below 1, "
                f"not {self.tolerance!r}.",
            )


def attempt(options: Options, work: Callable[[], T], tried: str) -> T | str:
    """The result of symbolic work, or else a sentence on why the derivation goes on numerically."""
    if options.method == "numeric":
        return "The numeric method was asked for."
    try:
        with deadline(options.timeout):
            return work()
    except TimeUp:
        why = f"The search for a closed form was stopped at the timeout of {options.timeout:g} s."
    except Error as error:
        if error.cause != "unsupported" or options.method != "auto":
            raise
        why = f"{tried} were tried, but led to a function that cannot be evaluated."
    except Stuck as reason:
        why = f"{tried} were tried, but {reason}."
    except (*DEAD_ENDS, RecursionError):
        why = f"{tried} were tried, but the algebra could not be finished."
    refuse_if_forced(options, why)
    return why


def refuse_if_forced(options: Options, why: str) -> None:
    if options.method != "auto":
        message = f'The method "{options.method}" cannot be used. {why} Use "auto".'
        raise Error("unsupported", message)
