"""A refusal whose parts can be had apart, so that a caller may reword one and keep the other."""

from typing import Any

from derive.errors import Cause, Error

ADVICE = "Check the formula, its parameters and its support."


class Diagnosis(Error):
    """`fault` says what is wrong. `correction` names a change with which the formula was found to
    fit, such as another support; it is empty if none was found.
    """

    __module__, __qualname__ = "derive", "Error"  # all that a user need know of it

    def __init__(self, cause: Cause, fault: str, advice: str = ADVICE, correction: str = ""):
        super().__init__(cause, f"{fault} {correction or advice}".rstrip())
        self.fault, self.advice, self.correction = fault, advice, correction

    @classmethod
    def of(cls, error: Error) -> "Diagnosis":
        return error if isinstance(error, cls) else cls(error.cause, str(error), "")

    def __reduce__(self) -> tuple[Any, ...]:
        return Error, self.args
