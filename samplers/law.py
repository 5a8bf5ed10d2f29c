"""What a sampler needs to know about a distribution on the line."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Law(Protocol):
    """A distribution's five functions, each right to the tolerance in x or in tail probability.

    Arguments are float64 arrays of any shape that broadcasts with `shape`. The caller deals with
    the edges: `ppf` and `isf` see only probabilities in (0, 1/2], and the others only finite x in
    [lower, upper]. No method warns, and all are safe to call from several threads.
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
