"""Choosing among equal formulas by the rounding error that each shows on a cloud of inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import EPSILON, Bounded
from samplers.law import Mask

_FREE_BITS = 4  # losing this few costs nothing
_ALL_BITS = 53
NUDGE = 1e-3


class Group(sp.Function):
    """Brackets that SymPy will not open: what is inside is computed first."""

    nargs = 1


class Either(sp.Expr):
    """Either(a, condition, b). Unlike a Piecewise, it stays as it is inside a condition."""

    is_commutative = True


class _Walk(Bounded):
    def visit(self, node: Any) -> Any:
        if isinstance(node, Either):
            first, taken, otherwise = map(self, node.args)
            return tuple(np.where(taken, a, b) for a, b in zip(first, otherwise, strict=True))
        return self(node.args[0]) if isinstance(node, Group) else super().visit(node)


@dataclass(frozen=True)
class Trial:
    """Sample inputs, of which only the `active` ones reach the formula at hand.

    `nudged` has the variable moved by `NUDGE` of itself. An error counts only as far as it exceeds
    what rounding the variable would cause, so a value that passes through zero loses nothing.
    """

    walk: _Walk
    nudged: _Walk
    active: Mask
    losses: dict[sp.Expr, float] = field(default_factory=dict)

    @classmethod
    def on(
        cls, inputs: Mapping[sp.Symbol, Any], nudged: Mapping[sp.Symbol, Any], active: Mask
    ) -> "Trial":
        return cls(_Walk(inputs), _Walk({**inputs, **nudged}), active)

    def where(self, condition: sp.Basic, holds: bool = True) -> "Trial":
        return replace(self, active=self.active & (self._run(condition) == holds), losses={})

    def loss(self, form: sp.Expr) -> float:
        """The mean number of bits lost."""
        if form not in self.losses:
            value, error = self._run(form)
            with np.errstate(all="ignore"):
                scale = abs(value)
                if np.any(error > 2**_FREE_BITS * EPSILON * scale):
                    moved = abs(self.nudged(form)[0] - value) - 4 * error
                    scale = np.fmax(scale, np.where(moved < 1e300, moved / NUDGE, 0))
                bits = np.log2(error / (EPSILON * scale + 1e-320)) - _FREE_BITS
            bits = np.where(
                np.isfinite(value) & ~np.isnan(bits), np.clip(bits, 0, _ALL_BITS), _ALL_BITS
            )
            total = np.sum(np.broadcast_to(bits, self.active.shape), where=self.active)
            self.losses[form] = float(total) / max(int(self.active.sum()), 1)
        return self.losses[form]

    def overflows(self, form: sp.Expr) -> bool:
        value = self._run(form)[0]
        return bool((self.active & ((value == 0) | ~np.isfinite(value))).any())

    def agree(self, first: sp.Expr, second: sp.Expr) -> bool:
        """Whether the two are equal within their rounding, wherever both have a sure digit."""
        (a, a_error), (b, b_error) = self._run(first), self._run(second)
        with np.errstate(all="ignore"):
            sure = (a_error < 1e-3 * abs(a)) & (b_error < 1e-3 * abs(b))
            apart = abs(a - b) > 100 * (a_error + b_error) + 1e-9 * abs(a)
        return not (self.active & sure & apart).any()

    def _run(self, node: sp.Basic) -> Any:
        with np.errstate(all="ignore"):
            return self.walk(node)
