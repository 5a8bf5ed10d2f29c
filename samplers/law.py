"""What a sampler needs to know about a distribution on the line."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Law(Protocol):
    """A distribution's five functions, each right to the tolerance in x or in tail probability.

    Arguments are float64 arrays of any shape that broadcasts with `shape`. The caller deals with
    the edges: `ppf` and `isf` see only probabilities in (0, 1/2], and the others only finite x in
    [lower, upper]. No method warns, and all are safe to call from several threads.

    A law may also have a method `quantile(tail, upper)`, which does what the function below does
    in one pass. That halves the work for arrays of parameters. And it may have `break_points`: the
    places, in order, where its density may do something sudden. A table then looks closer there.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        """The broadcast shape of the parameter values: () for one distribution."""

    @property
    def lower(self) -> Array: ...

    @property
    def upper(self) -> Array: ...

    @property
    def error(self) -> float:
        """The largest error measured when the law was checked."""

    def ppf(self, p: Array) -> Array: ...

    def isf(self, q: Array) -> Array: ...

    def cdf(self, x: Array) -> Array: ...

    def sf(self, x: Array) -> Array: ...

    def logpdf(self, x: Array) -> Array: ...


def quantile(law: Law, tail: Array, upper: Mask) -> Array:
    """The points that cut off these tail probabilities, from above where `upper`."""
    if hasattr(law, "quantile"):
        return law.quantile(tail, upper)
    if law.shape and upper.any() and not upper.all():
        return np.where(upper, law.isf(tail), law.ppf(tail))
    x = np.empty(tail.shape)
    for chosen, invert in ((~upper, law.ppf), (upper, law.isf)):
        if chosen.all():
            return invert(tail)
        if chosen.any():
            x[chosen] = invert(tail[chosen])
    return x


def nudged(x: Array, share: float) -> Array:
    """`x` moved up (or down, if `share` is negative) by that share of itself and one float more."""
    with np.errstate(all="ignore"):
        step = share * np.maximum(np.abs(x), np.finfo(np.float64).tiny)
        return np.nextafter(np.where(np.isinf(x), x, x + step), np.copysign(np.inf, share))
