"""Laws on the integers, which are held as floats so that they may be of any size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samplers.law import Array, Law, Mask, quantile

TIE = 2.0**-47  # a probability this close to the end of an outcome's interval counts as that end
EXACT = 2**53  # floats hold every integer up to here
_EXACT_BITS = np.float64(EXACT).view(np.int64)


class IntegerLaw:
    """A `Law` whose quantile is the least integer k with cdf(k) >= p, or with sf(k) <= q."""

    shape: tuple[int, ...] = ()
    lower: Array
    upper: Array

    def tail(self, k: Array, upper: Mask) -> Array:
        """The probability of more than k where `upper`, and of k or less elsewhere."""
        raise NotImplementedError

    def quantile(self, tail: Array, upper: Mask) -> Array:
        raise NotImplementedError

    def ppf(self, p: Array) -> Array:
        return self.quantile(p, np.zeros(p.shape, bool))

    def isf(self, q: Array) -> Array:
        return self.quantile(q, np.ones(q.shape, bool))

    def cdf(self, x: Array) -> Array:
        return self._from_nearer_end(np.floor(x), False)

    def sf(self, x: Array) -> Array:
        return self._from_nearer_end(np.floor(x), True)

    def _from_nearer_end(self, k: Array, upper: bool) -> Array:
        """By the smaller tail, which the quantile uses too: so ppf(cdf(k)) is k."""
        above = self.tail(k, np.zeros(k.shape, bool)) > 0.5
        smaller = self.tail(k, above)
        return np.where(above == upper, smaller, 1 - smaller)

    def _search(self, guess: Array, tail: Array, upper: Mask) -> Array:
        """The quantiles, by steps that double away from a guess, and then by bisection."""
        level = with_ties(tail, upper)
        low = np.broadcast_to(_rank(self.lower) - 1, tail.shape).copy()  # falls short
        high = np.broadcast_to(_rank(self.upper), tail.shape).copy()  # reaches the level
        trial, step = _rank(guess), 1
        while (unsettled := high - low > 1).any():
            trial = np.clip(trial, low + 1, np.maximum(high - 1, low + 1))
            # With arrays of parameters every place is asked, as each has its own values.
            at = ... if self.shape else unsettled
            found = self.tail(_unrank(trial[at]), upper[at])
            reached = np.where(upper[at], found <= level[at], found >= level[at])
            high[at] = np.where(reached, trial[at], high[at])
            low[at] = np.where(reached | ~unsettled[at], low[at], trial[at])
            stride = np.minimum(step, (high - low) // 2)
            trial, step = np.where(trial == high, high - stride, low + stride), min(2 * step, 2**62)
        return _unrank(high)


@dataclass(eq=False)
class Ceiling(IntegerLaw):
    """A continuous law, rounded up. `log_pmf` is the logarithm of the probability of an integer."""

    law: Law
    log_pmf: Callable[[Array], Array]

    def __post_init__(self) -> None:
        self.shape, self.error = self.law.shape, self.law.error
        self.lower, self.upper = np.floor(self.law.lower) + 1, np.ceil(self.law.upper)

    def tail(self, k: Array, upper: Mask) -> Array:
        return tail_of(self.law, k, upper)

    def quantile(self, tail: Array, upper: Mask) -> Array:
        return self._search(np.ceil(quantile(self.law, tail, upper)), tail, upper)

    def logpdf(self, x: Array) -> Array:
        return np.where(x == np.floor(x), self.log_pmf(np.floor(x)), -np.inf)


class Unrounded(Ceiling):
    """For draws: the real quantiles, which once held within the ends need only be rounded up."""

    def quantile(self, tail: Array, upper: Mask) -> Array:
        return quantile(self.law, tail, upper)


def tail_of(law: Law, x: Array, upper: Mask) -> Array:
    """`law.sf(x)` where `upper` and `law.cdf(x)` elsewhere."""
    if upper.all() or not upper.any():
        return law.sf(x) if upper.all() else law.cdf(x)
    if law.shape:
        return np.where(upper, law.sf(x), law.cdf(x))
    found = np.empty(x.shape)
    found[upper], found[~upper] = law.sf(x[upper]), law.cdf(x[~upper])
    return found


def with_ties(tail: Array, upper: Mask) -> Array:
    return tail * np.where(upper, 1 + TIE, 1 - TIE)


def _rank(k: Array) -> NDArray[np.int64]:
    """Consecutive numbers for the whole floats, infinity included."""
    size = np.abs(k, dtype=float)
    beyond = np.maximum(size, EXACT).view(np.int64) - _EXACT_BITS
    return np.where(k < 0, -1, 1) * (np.fmin(size, EXACT).astype(np.int64) + beyond)


def _unrank(rank: NDArray[np.int64]) -> Array:
    size = np.abs(rank)
    return np.where(size > EXACT, np.sign(rank) * (size - EXACT + _EXACT_BITS).view(float), rank)
