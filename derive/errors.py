"""The one exception that a user's input can cause."""

from typing import Literal

Cause = Literal[
    "syntax",
    "ambiguous",
    "unknown-function",
    "negative",
    "complex",
    "zero",
    "diverges",
    "empty-support",
    "parameter",
    "accuracy",
    "limit",
    "unsupported",
]


class Error(ValueError):
    """A refusal. The message says what is wrong, where, and what to try; `cause` names its kind."""

    __module__ = "derive"

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause

    def __str__(self) -> str:
        return self.args[1]
