"""What a derivation took for granted, and must therefore show for the user's values."""

from dataclasses import dataclass
from typing import Literal

import sympy as sp

Claim = Literal["positive", "zero", "monotone", "fades"]


@dataclass(frozen=True)
class Obligation:
    """A claim about `expression`, for every `variable` between `start` and `end`.

    "fades" says that it tends to 0 at `start`. With no variable, the claim is about a constant.
    """

    claim: Claim
    expression: sp.Expr
    variable: sp.Symbol | None = None
    start: sp.Expr = sp.S.Zero
    end: sp.Expr = sp.S.One

    @property
    def parameters(self) -> set[sp.Symbol]:
        return sp.Tuple(self.expression, self.start, self.end).free_symbols - {self.variable}
