"""A distribution that has point masses, beside a continuous part or alone."""

import numpy as np

from samplers.law import Array, Law, Mask, quantile

_TINY = np.finfo(np.float64).smallest_subnormal


class WithAtoms:
    """A `Law` with these masses at these rising places, and a share `weight` from `continuous`.

    The masses and the weight add up to 1. `logpdf` is the density of the continuous share.
    """

    shape: tuple[int, ...] = ()
    log_mass = 0.0

    def __init__(
        self,
        places: Array,
        masses: Array,
        ends: tuple[float, float],
        continuous: Law | None,
        weight: float,
    ) -> None:
        self.places, self.masses = places, masses
        self.continuous, self.weight = continuous, weight
        self.error = continuous.error if continuous else 0.0
        self.break_points = tuple(np.union1d(places, getattr(continuous, "break_points", ())))
        # Each tail is summed from its own end, so that a small atom keeps its digits.
        self._before = np.append(0, np.cumsum(masses))
        self._after = np.append(np.cumsum(masses[::-1])[::-1], 0)
        below, above = (self._share(tail, places) for tail in ("cdf", "sf"))
        self._up_to, self._from = below + self._before[1:], above + self._after[:-1]
        # An atom with nothing beyond it ends the support.
        self.lower = np.array(places[0] if places.size and not below[0] else ends[0])
        self.upper = np.array(places[-1] if places.size and not above[-1] else ends[1])
        self._fences = np.concatenate([[self.lower], places, [self.upper]])

    def ppf(self, p: Array) -> Array:
        passed = np.searchsorted(self._up_to, p)
        return self._between(passed, p - self._before[passed], np.False_)

    def isf(self, q: Array) -> Array:
        passed = np.searchsorted(-self._from, -q)
        return self._between(passed, q - self._after[passed], np.True_)

    def cdf(self, x: Array) -> Array:
        return self._share("cdf", x) + self._before[np.searchsorted(self.places, x, "right")]

    def sf(self, x: Array) -> Array:
        return self._share("sf", x) + self._after[np.searchsorted(self.places, x, "right")]

    def logpdf(self, x: Array) -> Array:
        if self.continuous is None:
            return np.full(np.shape(x), -np.inf)
        return np.log(self.weight) + self.continuous.logpdf(x)

    def _share(self, tail: str, x: Array) -> Array:
        if self.continuous is None:
            return np.zeros(np.shape(x))
        return self.weight * getattr(self.continuous, tail)(x)

    def _between(self, passed: np.ndarray, rest: Array, upper: Mask | np.bool_) -> Array:
        """The continuous part's quantile, stopped at the next atom if `rest` reaches into that."""
        first, last = self._fences[passed], self._fences[passed + 1]
        stop = first if upper else last
        if self.continuous is None:
            return stop
        share = np.minimum(rest, self.weight) / self.weight
        tail = np.maximum(np.minimum(share, 1 - share), _TINY)
        x = quantile(self.continuous, tail, (share > 0.5) != upper)
        return np.where(share < 1, np.clip(x, first, last), stop)
