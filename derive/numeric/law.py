"""The law of a density at one set of values, from quadrature."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.numeric.logarithm import log_density
from samplers.law import Array, Mask
from samplers.ripple import Rippled
from samplers.tabulated import Tabulated


class TwoTailed(ABC):
    """Four methods of a `Law`, from two that serve either tail."""

    @abstractmethod
    def quantile(self, tail: Array, upper: Mask | bool) -> Array: ...

    @abstractmethod
    def _tail(self, x: Array, upper: bool) -> Array: ...

    def ppf(self, p: Array) -> Array:
        return self.quantile(p, False)

    def isf(self, q: Array) -> Array:
        return self.quantile(q, True)

    def cdf(self, x: Array) -> Array:
        return self._tail(x, False)

    def sf(self, x: Array) -> Array:
        return self._tail(x, True)


@dataclass(frozen=True)
class NumericLaw(TwoTailed):
    """A `Law`, with the formula's total mass and an account of how the table was made."""

    lower: Array
    upper: Array
    error: float
    log_mass: float
    break_points: tuple[float, ...]
    panels: int
    table: Tabulated | Rippled
    kernel: sp.Expr  # the formula, without its constant factor
    variable: sp.Symbol
    values: Mapping[sp.Symbol, float]
    shape: tuple[int, ...] = ()

    def quantile(self, tail: Array, upper: Mask | bool) -> Array:
        with np.errstate(all="ignore"):
            return np.clip(self.table.quantile(tail, upper), self.lower, self.upper)

    def logpdf(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            logs = self.table.logpdf(x)
            x = np.asarray(x)
            # The formula has no value at a removable singularity, or at an end that is rounded
            # outwards. The next float inside stands in for it.
            for nudge in (0, 1, 4):
                missing = np.isnan(logs)
                if not missing.any():
                    break
                step = nudge * np.maximum(np.spacing(np.abs(x[missing])), 1e-300)
                at = x[missing] + np.where(x[missing] + step < self.upper, step, -step)
                found = log_density(self.kernel, {**self.values, self.variable: at})
                logs[missing] = found - self.table.log_mass
        return logs

    def _tail(self, x: Array, upper: bool) -> Array:
        """A rounded end stands for the true one."""
        with np.errstate(all="ignore"):
            found = self.table.tail(x, upper)
        return np.where(x <= self.lower, upper, np.where(x >= self.upper, not upper, found))
