"""A sampler as a frozen SciPy distribution."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import integrate, stats

from derive.errors import Error
from samplers.law import Array

if TYPE_CHECKING:
    from derive.sampler import Sampler

DEEPEST = 1e-100  # the tail probability at which the integral of a moment ends
REACH = 2**18  # terms either side of the median, which are summed for a moment


def freeze(sampler: "Sampler") -> Any:
    if sampler.shape:
        raise Error(
            "unsupported",
            "to_scipy takes one distribution, and this sampler has arrays of parameter values. "
            "Make a sampler for each value.",
        )
    if (outcomes := getattr(sampler, "outcomes", None)) is not None:
        if outcomes.dtype.kind not in "if":
            raise Error("unsupported", "SciPy's outcomes are numbers. Number the table's labels.")
        return stats.rv_discrete(values=(outcomes, sampler.pdf(outcomes)), name="derived")()
    lower, upper = sampler.support
    kind = _Discrete if sampler.discrete else _Continuous
    return kind(sampler, a=lower, b=upper, name="derived")()


class _Delegate:
    """The hooks that SciPy's continuous and discrete base classes share."""

    def __init__(self, sampler: "Sampler", **options: Any) -> None:
        self.sampler = sampler
        super().__init__(**options)

    def _updated_ctor_param(self) -> dict[str, Any]:  # freezing builds a copy from these
        return super()._updated_ctor_param() | {"sampler": self.sampler}  # type: ignore[misc]

    def _cdf(self, x: Array) -> Array:
        return self.sampler.cdf(x)

    def _sf(self, x: Array) -> Array:
        return self.sampler.sf(x)

    def _ppf(self, p: Array) -> Array:
        return self.sampler.ppf(p)

    def _isf(self, q: Array) -> Array:
        return self.sampler.isf(q)

    def _rvs(self, size: Any = None, random_state: Any = None) -> Array:
        if isinstance(random_state, np.random.RandomState):  # older NumPy cannot wrap one
            random_state = random_state.randint(2**31, size=4)
        return self.sampler.sample(size, random_state)

    def _munp(self, n: int) -> float:
        return self._moment(int(n), 0.0)

    def _stats(self, moments: str = "mv") -> tuple[float | None, ...]:
        """Moments about the mean, since raw ones cancel when the mass is far from 0."""
        median = float(self.sampler.ppf(0.5))
        mean = median + self._moment(1, median)
        if moments == "m":
            return mean, None, None, None
        variance = self._moment(2, mean) if math.isfinite(mean) else abs(mean)
        if not 0 < variance < math.inf:
            return mean, variance, math.nan, math.nan
        skew = self._moment(3, mean) / variance**1.5 if "s" in moments else None
        kurtosis = self._moment(4, mean) / variance**2 - 3 if "k" in moments else None
        return mean, variance, skew, kurtosis

    def _moment(self, order: int, centre: float) -> float:
        """The integral of (quantile - centre)**order, which finds the mass wherever it is."""
        tails = self.sampler.ppf, self.sampler.isf
        return sum(_tail_moment(tail, order, centre, 0.5) for tail in tails)


class _Continuous(_Delegate, stats.rv_continuous):
    def _pdf(self, x: Array) -> Array:
        return self.sampler.pdf(x)

    def _logpdf(self, x: Array) -> Array:
        return self.sampler.logpdf(x)


class _Discrete(_Delegate, stats.rv_discrete):
    def __new__(cls, sampler: "Sampler", **options: Any) -> Any:
        return super().__new__(cls, **options)

    def __getnewargs__(self) -> tuple["Sampler"]:
        return (self.sampler,)

    def _pmf(self, k: Array) -> Array:
        return self.sampler.pdf(k)

    def _logpmf(self, k: Array) -> Array:
        return self.sampler.logpdf(k)

    def _moment(self, order: int, centre: float) -> float:
        """A sum near the median. Beyond it the steps of the quantile are too small to matter."""
        s = self.sampler
        median = s.ppf(0.5)
        first, last = max(s.ppf(DEEPEST), median - REACH), min(s.isf(DEEPEST), median + REACH)
        k = np.unique(np.arange(first, last + 1))
        mass = np.where(k <= median, s.cdf(k) - s.cdf(k - 1), s.sf(k - 1) - s.sf(k))
        below = _tail_moment(s.ppf, order, centre, s.cdf(first - 1), effort=20)
        above = _tail_moment(s.isf, order, centre, s.sf(last), effort=20)
        return below + float(mass @ (k - centre) ** order) + above


def _tail_moment(quantile: Any, order: int, centre: float, mass: float, effort: int = 500) -> float:
    """The part of a moment that comes from the outermost `mass` of one tail."""

    def integrand(depth: Array) -> Array:
        p = np.exp(-depth)
        with np.errstate(all="ignore"):
            return ((quantile(p) - centre) * p ** (1 / order)) ** order

    if mass <= DEEPEST:
        return 0.0
    end = -math.log(DEEPEST)
    before, last = integrand(np.array([end - 1, end])).tolist()
    # Further out the integrand is taken to fall exponentially, as that of a power law does.
    decay = math.log(abs(before / last)) if before and last and math.isfinite(last) else 0.0
    if last and decay < 1e-9:
        return math.copysign(math.inf, last)
    body = integrate.cubature(
        integrand, [-math.log(mass)], [end], rtol=1e-11, max_subdivisions=effort
    )
    return body.estimate.item() + (last and last / decay)
