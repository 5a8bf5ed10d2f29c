"""Several laws, arranged as one law with array parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from samplers.law import Array, Law, Mask, quantile


class Collection:
    """A `Law` whose element at each index is `laws[which[index]]`. The laws have a `log_mass`."""

    def __init__(self, laws: Sequence[Any], which: np.ndarray) -> None:
        self._laws, self._which = laws, which
        self.shape = which.shape
        self.lower, self.upper, self.log_mass = (
            np.array([getattr(law, name) for law in laws], float)[which]
            for name in ("lower", "upper", "log_mass")
        )
        self.error = max((law.error for law in laws), default=0.0)

    def quantile(self, tail: Array, upper: Mask) -> Array:
        return self._each(quantile, tail, upper)

    def ppf(self, p: Array) -> Array:
        return self._each(lambda law, p: law.ppf(p), p)

    def isf(self, q: Array) -> Array:
        return self._each(lambda law, q: law.isf(q), q)

    def cdf(self, x: Array) -> Array:
        return self._each(lambda law, x: law.cdf(x), x)

    def sf(self, x: Array) -> Array:
        return self._each(lambda law, x: law.sf(x), x)

    def logpdf(self, x: Array) -> Array:
        return self._each(lambda law, x: law.logpdf(x), x)

    def _each(self, method: Callable[..., Array], *arguments: Any) -> Array:
        which, *arrays = np.broadcast_arrays(self._which, *arguments)
        flat, found = [array.ravel() for array in arrays], np.empty(which.size)
        for label, index in groups(which.ravel()):
            found[index] = method(self._laws[label], *(array[index] for array in flat))
        return found.reshape(which.shape)


class Either:
    """A `Law` that is `first` where `chosen`, and `second` elsewhere. All three have one shape."""

    def __init__(self, chosen: Mask, first: Law, second: Law) -> None:
        self._chosen, self._laws, self.shape = chosen, (first, second), chosen.shape
        self.lower = np.where(chosen, first.lower, second.lower)
        self.upper = np.where(chosen, first.upper, second.upper)
        self.error = max(first.error, second.error)

    def ppf(self, p: Array) -> Array:
        return self._each(lambda law: law.ppf(p))

    def isf(self, q: Array) -> Array:
        return self._each(lambda law: law.isf(q))

    def cdf(self, x: Array) -> Array:
        return self._each(lambda law: law.cdf(np.clip(x, law.lower, law.upper)))

    def sf(self, x: Array) -> Array:
        return self._each(lambda law: law.sf(np.clip(x, law.lower, law.upper)))

    def logpdf(self, x: Array) -> Array:
        return self._each(lambda law: law.logpdf(np.clip(x, law.lower, law.upper)))

    def _each(self, method: Callable[[Law], Array]) -> Array:
        return np.where(self._chosen, *map(method, self._laws))


def groups(labels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each distinct label, with the indices at which it stands."""
    if labels.size and labels.min() == labels.max():
        return [(int(labels[0]), np.arange(labels.size))]
    order = np.argsort(labels, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [(int(labels[index[0]]), index) for index in parts if index.size]
