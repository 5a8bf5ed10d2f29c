"""What the writers for one variable and for several have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from derive.arithmetic.floats import evaluate
from derive.code.accuracy import Trial
from derive.code.listing import Part
from derive.code.target import Lacking, Target
from derive.density import Values
from derive.errors import Error


class Unfit(Exception):
    """Why the closed form will not do, and its error if that is the reason."""

    def __init__(self, reason: str, error: float | None = None, remedy: str = "") -> None:
        self.reason, self.error, self.remedy = reason, error, remedy

    def refusal(self, free: Sequence[sp.Symbol]) -> Error:
        if free:
            give = f"{self.remedy}. Or give" if self.remedy else "Give"
            message = (
                f"The parameters cannot stay arguments: {self.reason}. {give} values for "
                f'{", ".join(map(str, free))}, as in code(language, {{"{free[0]}": 2}}) or '
                f"--set {free[0]}=2, and they are built in."
            )
        else:
            message = f"There is no standalone code, as {self.reason}. Draw with sampler() instead."
        if self.error is not None and self.error < 0.01:
            return Error("accuracy", f"{message} Or accept it with tolerance={2 * self.error:.0e}.")
        return Error("parameter" if free else "unsupported", message)


@dataclass
class Writer:
    """Which parameters are built in, which stay arguments, and what the arguments must satisfy."""

    recipe: Any
    given: Values
    target: Target

    @property
    def free(self) -> tuple[sp.Symbol, ...]:
        settled = {*self.given, *self.recipe.optional}
        return tuple(symbol for symbol in self.recipe.parameters if symbol not in settled)

    @property
    def ignored(self) -> tuple[sp.Symbol, ...]:
        return tuple(symbol for symbol in self.recipe.optional if symbol not in self.given)

    @property
    def built_in(self) -> Values:
        """The values given, and stand-ins for the parameters that normalising cancels."""
        return {**getattr(self.recipe, "defaults", {}), **self.given}

    def open_conditions(self, conditions: Sequence[sp.Basic]) -> tuple[sp.Basic, ...]:
        """The conditions that the arguments must meet. Those on given values are checked now."""
        every = [*self.recipe.assumed, *conditions]
        parts = dict.fromkeys(part for each in every for part in sp.And.make_args(each))
        relevant = [part for part in parts if part.free_symbols.isdisjoint(self.ignored)]
        settled, left = sp.sift(relevant, lambda c: c.free_symbols <= {*self.given}, binary=True)
        if not evaluate(sp.And(*settled), self.given):
            raise Unfit("the closed form does not hold at the values given")
        return tuple(left)

    def trial(self, parts: Sequence[Part]) -> Trial:
        try:
            return Trial(self.target.link(parts, self.built_in))
        except Lacking as lacking:
            title = self.target.language.title
            raise Unfit(f"the closed form needs {lacking}, which {title} lacks") from None
