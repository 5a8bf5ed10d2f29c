"""A distribution at given values of its parameters: draws, quantiles and probabilities."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from derive.arguments import Shape, read_points, read_rng, read_size, room_for
from derive.isolation import isolated, isolated_methods
from samplers.cells import LazyCells
from samplers.inversion import Inversion
from samplers.law import Array, Law, nudged
from samplers.normal import normals

if TYPE_CHECKING:
    from derive.verification import Verification


class _IsolatedCells(LazyCells):
    _fit = isolated(LazyCells._fit)


class _IsolatedInversion(Inversion):
    """Isolates only the steps that compute: to do so takes longer than a fitted scalar quantile."""

    direct = isolated(Inversion.direct)

    @cached_property
    def _cells(self) -> LazyCells:
        return _IsolatedCells(self.law, self.tolerance)


class Sampler:
    """Draws and functions of a distribution, with the habits of NumPy and SciPy.

    Get one from `Derivation.sampler`. It pickles, and several threads may use it at once.
    """

    discrete = False
    # The logarithm of a tail, where the formula gives it: from x and whether it is the upper one.
    typed_tail: Callable[[float, bool], float] | None = None

    def __init__(
        self,
        law: Law,
        *,
        tolerance: float,
        normal: tuple[Array | float, Array | float] | None = None,
        variable: str = "x",
        reference: Callable[[], tuple[np.ndarray, Law]] | None = None,
    ) -> None:
        self.law = law
        self.shape = law.shape
        self.tolerance = tolerance
        self.normal = normal  # the mean and deviation, if draws are by Box-Muller
        self.variable = variable
        self.reference = reference  # quadrature of the typed formula, unless `law` is just that
        self._inversion: Inversion = _IsolatedInversion(law, tolerance)

    def __init_subclass__(cls) -> None:
        isolated_methods(cls)

    @property
    def support(self) -> tuple[Any, Any]:
        return np.asarray(self.law.lower)[()], np.asarray(self.law.upper)[()]

    @property
    def error(self) -> float:
        """The largest error measured when the distribution was checked, before its first use."""
        return self.law.error

    @isolated
    def sample(self, size: Any = None, rng: Any = None) -> Any:
        """Draws of shape `size`; without one, a draw for each value of the parameters.

        `rng` is a seed, a Generator, or anything else that `numpy.random.default_rng` takes.
        """
        shape, generator = read_size(size, self.shape), read_rng(rng)
        with room_for(shape):
            draws = self._draw(generator, shape)
        return draws[()] if size is None else draws

    def ppf(self, p: ArrayLike) -> Any:
        """The quantile: the point with probability `p` below it. NaN outside [0, 1]."""
        return self._invert(p, False)

    def isf(self, q: ArrayLike) -> Any:
        """The point with probability `q` above it: `ppf(1 - q)`, with no digit of `q` lost."""
        return self._invert(q, True)

    @isolated
    def cdf(self, x: ArrayLike) -> Any:
        """The probability of `x` or less."""
        return np.clip(self._evaluate(self.law.cdf, x, below=0, above=1), 0, 1)

    @isolated
    def sf(self, x: ArrayLike) -> Any:
        """The probability of more than `x`: `1 - cdf(x)`, with no digit lost in the upper tail."""
        return np.clip(self._evaluate(self.law.sf, x, below=1, above=0), 0, 1)

    @isolated
    def logpdf(self, x: ArrayLike) -> Any:
        """The logarithm of the normalised density."""
        return self._evaluate(self.law.logpdf, x, below=-np.inf, above=-np.inf)

    @isolated
    def pdf(self, x: ArrayLike) -> Any:
        """The normalised density."""
        return np.exp(self.logpdf(x))

    @isolated
    def verify(self, size: Any = 1_000_000, rng: Any = 0) -> "Verification":
        """Test the quantiles and about `size` draws against the formula. Print the result."""
        from derive.verification import verify

        return verify(self, math.prod(read_size(size)), read_rng(rng))

    @isolated
    def plot(self, kind: str | None = None, ax: Any = None) -> Any:
        """Draw a figure with Matplotlib, on `ax` if it is given."""
        from derive.figures import plot

        return plot(self, kind, ax)

    @isolated
    def to_scipy(self) -> Any:
        """A frozen `scipy.stats` distribution."""
        from derive.frozen import freeze

        return freeze(self)

    @isolated
    def to_dask(self, size: Any, chunks: Any = "auto", rng: Any = None) -> Any:
        """A lazy Dask array of draws. Each chunk has its own stream, spawned from `rng`."""
        from derive.chunked import lazy_draws

        return lazy_draws(self, size, chunks, rng)

    def __repr__(self) -> str:
        if self.shape:
            return f"<Sampler of {self.variable}, for parameter values of shape {self.shape}>"
        return f"<Sampler of {self.variable} from {self.law.lower:g} to {self.law.upper:g}>"

    def _draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        if self.normal is None:
            return self._inversion.draw(rng, shape)
        mean, deviation = self.normal
        draws = normals(rng, math.prod(shape)).reshape(shape)
        draws *= deviation
        draws += mean
        return draws

    def _ranks(self, draws: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Bounds on the uniform behind each draw, which allow for the draw's rounding."""
        return self.cdf(nudged(draws, -self.tolerance)), self.cdf(nudged(draws, self.tolerance))

    def _invert(self, u: ArrayLike, from_above: bool) -> Any:
        if isinstance(u, float) and not self.shape:
            return self._inversion.one(float(u), from_above)
        return self._invert_points(u, from_above)

    @isolated
    def _invert_points(self, u: ArrayLike, from_above: bool) -> Any:
        points = read_points(u, self.shape)
        if points.ndim == 0:
            return self._inversion.one(float(points), from_above)
        return self._inversion.many(points, from_above)

    def _evaluate(
        self, function: Callable[[Array], Array], x: ArrayLike, below: float, above: float
    ) -> Any:
        """`function` on the support, and the given constants beyond its ends."""
        points, lower, upper = read_points(x, self.shape), self.law.lower, self.law.upper
        inside = np.isfinite(points) & (lower <= points) & (points <= upper)
        if points.size and inside.all():
            return np.asarray(function(points))[()]
        result = np.where(np.isnan(points), np.nan, np.where(points <= lower, below, above))
        if inside.any() and self.shape:  # each place belongs to its own parameter values
            harmless = np.where(inside, points, np.clip(0, lower, upper))
            result = np.where(inside, function(harmless), result)
        elif inside.any():
            result[inside] = function(points[inside])
        return result[()]
