"""Every function that a formula may hold: in float64, its sensitivity, and in mpmath."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy
import sympy as sp
from sympy.codegen.cfunctions import Cbrt, expm1, hypot, log1p

from derive.arithmetic import special
from derive.arithmetic.inverses import beta_inverse, erf_inverse, gamma_inverse, normal_inverse
from derive.arithmetic.normal import ENDS, MEAN_HAZARD

_GAUSS = 2 / np.sqrt(np.pi)
_STEP = 2.0**-20
SWITCHING = (sp.Piecewise, sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max, sp.floor, sp.ceiling)


@dataclass(frozen=True)
class Function:
    """One function. `slope(value, *arguments)` is its derivative in argument `main`, up to sign.

    The other derivatives, and all where `slope` is None, are taken by differences. `exact` is the
    name of an mpmath function, or takes the mpmath context and then the arguments. `ulps` bounds
    the error of `floats`, in units of the last place. A `symmetric` function of two arguments has
    the same slope in the other, with the two swapped.
    """

    floats: Callable[..., Any]
    exact: str | Callable[..., Any]
    slope: Callable[..., Any] | None = None
    ulps: float = 1
    main: int = -1
    symmetric: bool = False

    def sensitivity(self, index: int, value: Any, arguments: list[Any]) -> Any:
        if self.slope is not None and index == self.main % len(arguments):
            return np.abs(self.slope(value, *arguments))
        if self.slope is not None and self.symmetric:
            return np.abs(self.slope(value, *arguments[::-1]))
        step = _STEP * np.abs(arguments[index]) + 1e-300
        moved = [*arguments[:index], arguments[index] + step, *arguments[index + 1 :]]
        return np.abs(self.floats(*moved) - value) / step


def _special(name: str) -> Callable[..., Any]:
    """SciPy loads `special` on first use, so an elementary formula never waits for it."""
    return lambda *arguments: getattr(scipy.special, name)(*arguments)


def _flushed(name: str) -> Callable[..., Any]:
    """On underflow SciPy gives the least normal float, which would pass for a result."""
    function = _special(name)
    return lambda *arguments: np.where((x := function(*arguments)) < 3e-308, 0.0, x)


def _reciprocal(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: 1 / function(x)


def _of_reciprocal(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: function(1 / x)


def _lambert(x: Any, branch: Any = 0) -> Any:
    # SciPy gives NaN at the branch point, and rounding can carry an argument just past it.
    # It also does so near that point if asked for more, though the last step cubes the error.
    w = scipy.special.lambertw(x, int(branch), tol=1e-9)
    return np.where(np.abs(np.e * x + 1) < 4e-16, -1.0, np.where(w.imag == 0, w.real, np.nan))


def _gamma_pdf(a: Any, x: Any) -> Any:
    return np.exp(scipy.special.xlogy(a - 1, x) - x - scipy.special.gammaln(a))


def _beta_pdf(a: Any, b: Any, x: Any) -> Any:
    return np.exp(
        scipy.special.xlogy(a - 1, x)
        + scipy.special.xlog1py(b - 1, -x)
        - scipy.special.betaln(a, b)
    )


def _hazard(x: Any) -> Any:
    return np.sqrt(2 / np.pi) / scipy.special.erfcx(x / np.sqrt(2))


def _ndtri_exp(y: Any) -> Any:
    """With a Newton step, as SciPy's is off by up to 7e-13 below y = -1e4."""
    x = scipy.special.ndtri_exp(y)
    step = (scipy.special.log_ndtr(x) - y) / _hazard(-x)
    return np.where((y < -1) & np.isfinite(step), x - step, x)


def _mean_hazard(*ends: Any) -> Any:
    from derive.arithmetic.floats import evaluate

    return evaluate(MEAN_HAZARD, dict(zip(ENDS, ends, strict=True)))


def _mean_hazard_slope(mean: Any, a: Any, b: Any) -> Any:
    """Half the hazard's own slope where the ends meet. It never exceeds 1."""
    slope = np.where(abs(b - a) < 1e-3, mean * (mean - b) / 2, (_hazard(b) - mean) / (b - a))
    return np.fmin(abs(slope), 1)


def _exact_log_ndtr(mp: Any, x: Any) -> Any:
    return mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(mp.ncdf(x))


def _exact_mean_hazard(mp: Any, a: Any, b: Any) -> Any:
    if a == b or mp.isinf(max(a, b)):
        return mp.npdf(a) / mp.ncdf(-a) if a == b else mp.inf
    with mp.extraprec(max(0, mp.mag(1 + abs(a)) - mp.mag(b - a))):
        return (_exact_log_ndtr(mp, -a) - _exact_log_ndtr(mp, -b)) / (b - a)


def _hypergeometric(tops: Any, bottoms: Any, z: Any) -> Any:
    known = {
        (0, 1): scipy.special.hyp0f1,
        (1, 1): scipy.special.hyp1f1,
        (2, 1): scipy.special.hyp2f1,
    }
    function = known.get((len(tops), len(bottoms)))
    return function(*tops, *bottoms, z) if function else z * np.nan


def _unknown(*arguments: Any) -> Any:
    """For what SciPy lacks: NaN sends the caller on to mpmath."""
    return sum(arguments) * np.nan


def _flat(value: Any, *arguments: Any) -> float:
    return 0.0


def _unit(value: Any, *arguments: Any) -> float:
    return 1.0


F = Function
FUNCTIONS: dict[type, Function] = {
    sp.exp: F(np.exp, "exp", lambda y, x: y),
    expm1: F(np.expm1, "expm1", lambda y, x: np.exp(x)),
    sp.log: F(np.log, "log", lambda y, x: 1 / x),
    log1p: F(np.log1p, "log1p", lambda y, x: 1 / (1 + x)),
    special.exprel: F(  # its slope is below its value
        _special("exprel"), lambda mp, x: mp.expm1(x) / x if x else mp.one, lambda y, x: y, 2
    ),
    special.logaddexp: F(
        np.logaddexp,
        lambda mp, a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))),
        lambda y, a, b: np.exp(b - y),
        2,
        symmetric=True,
    ),
    Cbrt: F(np.cbrt, lambda mp, x: mp.sign(x) * mp.cbrt(abs(x)), lambda y, x: 1 / (3 * y * y)),
    hypot: F(np.hypot, "hypot"),
    sp.Abs: F(np.abs, "fabs", _unit, 0),
    sp.sign: F(np.sign, "sign", _flat, 0),
    sp.floor: F(np.floor, "floor", _flat, 0),
    sp.ceiling: F(np.ceil, "ceil", _flat, 0),
    sp.frac: F(lambda x: x - np.floor(x), "frac", _unit),
    sp.Mod: F(np.mod, lambda mp, x, m: x - m * mp.floor(x / m)),
    sp.Heaviside: F(np.heaviside, lambda mp, x, at_0: mp.mpf(x > 0) if x else at_0, ulps=0),
    sp.Min: F(lambda *xs: reduce(np.minimum, xs), lambda mp, *xs: min(xs), ulps=0),
    sp.Max: F(lambda *xs: reduce(np.maximum, xs), lambda mp, *xs: max(xs), ulps=0),
    sp.sin: F(np.sin, "sin", lambda y, x: np.cos(x)),
    sp.cos: F(np.cos, "cos", lambda y, x: np.sin(x)),
    sp.tan: F(np.tan, "tan", lambda y, x: 1 + y * y),
    sp.cot: F(_reciprocal(np.tan), "cot", lambda y, x: 1 + y * y, 2),
    sp.sec: F(_reciprocal(np.cos), "sec", lambda y, x: y * np.tan(x), 2),
    sp.csc: F(_reciprocal(np.sin), "csc", lambda y, x: y / np.tan(x), 2),
    sp.sinc: F(lambda x: np.where(x == 0, 1.0, np.sin(x) / x), "sinc", ulps=2),
    sp.asin: F(np.arcsin, "asin", lambda y, x: 1 / np.sqrt((1 - x) * (1 + x))),
    sp.acos: F(np.arccos, "acos", lambda y, x: 1 / np.sqrt((1 - x) * (1 + x))),
    sp.atan: F(np.arctan, "atan", lambda y, x: 1 / (1 + x * x)),
    sp.acot: F(_of_reciprocal(np.arctan), "acot", lambda y, x: 1 / (1 + x * x), 2),
    sp.asec: F(_of_reciprocal(np.arccos), "asec"),
    sp.acsc: F(_of_reciprocal(np.arcsin), "acsc"),
    sp.atan2: F(
        np.arctan2,
        lambda mp, y, x: mp.nan if y.imag or x.imag else mp.atan2(y, x),
        lambda angle, y, x: np.sin(angle) / np.hypot(x, y),
    ),
    sp.sinh: F(np.sinh, "sinh", lambda y, x: np.cosh(x)),
    sp.cosh: F(np.cosh, "cosh", lambda y, x: np.sinh(x)),
    sp.tanh: F(np.tanh, "tanh", lambda y, x: np.cosh(x) ** -2.0),
    sp.coth: F(_reciprocal(np.tanh), "coth", lambda y, x: np.sinh(x) ** -2.0, 2),
    sp.sech: F(_reciprocal(np.cosh), "sech", lambda y, x: y * np.tanh(x), 2),
    sp.csch: F(_reciprocal(np.sinh), "csch", lambda y, x: y / np.tanh(x), 2),
    sp.asinh: F(np.arcsinh, "asinh", lambda y, x: 1 / np.hypot(1, x)),
    sp.acosh: F(np.arccosh, "acosh", lambda y, x: 1 / np.sinh(y)),
    sp.atanh: F(np.arctanh, "atanh", lambda y, x: 1 / ((1 - x) * (1 + x))),
    sp.acoth: F(_of_reciprocal(np.arctanh), "acoth"),
    sp.asech: F(_of_reciprocal(np.arccosh), "asech"),
    sp.acsch: F(_of_reciprocal(np.arcsinh), "acsch"),
    sp.erf: F(_special("erf"), "erf", lambda y, x: _GAUSS * np.exp(-x * x), 2),
    sp.erfc: F(_special("erfc"), "erfc", lambda y, x: _GAUSS * np.exp(-x * x), 8),
    sp.erfi: F(_special("erfi"), "erfi", lambda y, x: _GAUSS * np.exp(x * x), 64),
    sp.erfinv: F(
        _special("erfinv"),
        lambda mp, p: erf_inverse(mp, p, 1 - p),
        lambda y, p: np.exp(y * y) / _GAUSS,
        4,
    ),
    sp.erfcinv: F(
        _special("erfcinv"),
        lambda mp, q: erf_inverse(mp, 1 - q, q),
        lambda y, q: np.exp(y * y) / _GAUSS,
        4,
    ),
    special.erfcx: F(
        _special("erfcx"),
        lambda mp, x: mp.exp(x * x) * mp.erfc(x),
        lambda y, x: 2 * x * y - _GAUSS,
        8,
    ),
    special.log_ndtr: F(_special("log_ndtr"), _exact_log_ndtr, lambda y, x: _hazard(-x), 4),
    special.ndtri_exp: F(_ndtri_exp, normal_inverse, lambda x, y: 1 / _hazard(-x), 4),
    special.mean_hazard: F(
        _mean_hazard, _exact_mean_hazard, _mean_hazard_slope, 16, symmetric=True
    ),
    sp.gamma: F(_special("gamma"), "gamma", lambda y, x: y * scipy.special.psi(x), 8),
    sp.loggamma: F(_special("gammaln"), "loggamma", lambda y, x: scipy.special.psi(x), 4),
    sp.factorial: F(
        lambda x: scipy.special.gamma(x + 1),
        "factorial",
        lambda y, x: y * scipy.special.psi(x + 1),
        16,
    ),
    sp.binomial: F(_special("binom"), "binomial", ulps=256),
    sp.RisingFactorial: F(_special("poch"), "rf", ulps=256),
    sp.beta: F(_special("beta"), "beta", ulps=64),
    sp.catalan: F(  # SymPy writes B(x, x + 1) with it
        lambda x: scipy.special.binom(2 * x, x) / (x + 1),
        lambda mp, x: mp.binomial(2 * x, x) / (x + 1),
        ulps=256,
    ),
    sp.polygamma: F(lambda n, x: scipy.special.polygamma(n, x), "psi", ulps=16),
    sp.lowergamma: F(
        lambda a, x: scipy.special.gammainc(a, x) * scipy.special.gamma(a),
        lambda mp, a, x: mp.gammainc(a, 0, x),
        ulps=64,
    ),
    sp.uppergamma: F(
        lambda a, x: scipy.special.gammaincc(a, x) * scipy.special.gamma(a), "gammainc", ulps=64
    ),
    special.gammainc: F(
        _special("gammainc"),
        lambda mp, a, x: mp.gammainc(a, 0, x, regularized=True),
        lambda y, a, x: _gamma_pdf(a, x),
        32,
    ),
    special.gammaincc: F(
        _special("gammaincc"),
        lambda mp, a, x: mp.gammainc(a, x, mp.inf, regularized=True),
        lambda y, a, x: _gamma_pdf(a, x),
        32,
    ),
    special.gammaincinv: F(
        _special("gammaincinv"),
        lambda mp, a, p: gamma_inverse(mp, a, p, 1 - p),
        lambda x, a, p: 1 / _gamma_pdf(a, x),
        8,
    ),
    special.gammainccinv: F(
        _special("gammainccinv"),
        lambda mp, a, q: gamma_inverse(mp, a, 1 - q, q),
        lambda x, a, q: 1 / _gamma_pdf(a, x),
        8,
    ),
    special.betainc: F(
        _special("betainc"),
        lambda mp, a, b, x: mp.betainc(a, b, 0, x, regularized=True),
        lambda y, a, b, x: _beta_pdf(a, b, x),
        32,
    ),
    special.betaincc: F(
        _special("betaincc"),
        lambda mp, a, b, x: mp.betainc(b, a, 0, 1 - x, regularized=True),
        lambda y, a, b, x: _beta_pdf(a, b, x),
        32,
    ),
    special.betaincinv: F(
        _flushed("betaincinv"),
        lambda mp, a, b, p: beta_inverse(mp, a, b, p, 1 - p),
        lambda x, a, b, p: 1 / _beta_pdf(a, b, x),
        8,
    ),
    special.betainccinv: F(
        _flushed("betainccinv"),
        lambda mp, a, b, q: beta_inverse(mp, a, b, 1 - q, q),
        lambda x, a, b, q: 1 / _beta_pdf(a, b, x),
        8,
    ),
    sp.LambertW: F(
        _lambert,
        lambda mp, x, branch=0: mp.lambertw(x, int(branch)),
        lambda w, x, *_: np.exp(-w) / (1 + w),
        4,
        main=0,
    ),
    special.wrightomega: F(
        _special("wrightomega"), lambda mp, z: mp.lambertw(mp.exp(z)), lambda y, z: y / (1 + y), 4
    ),
    sp.besselj: F(_special("jv"), "besselj", ulps=64),
    sp.bessely: F(_special("yv"), "bessely", ulps=64),
    sp.besseli: F(_special("iv"), "besseli", ulps=64),
    sp.besselk: F(_special("kv"), "besselk", ulps=64),
    sp.airyai: F(lambda x: scipy.special.airy(x)[0], "airyai", ulps=64),
    sp.airybi: F(lambda x: scipy.special.airy(x)[2], "airybi", ulps=64),
    sp.Ei: F(_special("expi"), "ei", lambda y, x: np.exp(x) / x, 16),
    sp.expint: F(
        lambda n, x: np.where(n % 1 == 0, scipy.special.expn(n // 1, x), np.nan), "expint", ulps=16
    ),
    sp.Si: F(lambda x: scipy.special.sici(x)[0], "si", lambda y, x: np.sin(x) / x, 8),
    sp.Ci: F(lambda x: scipy.special.sici(x)[1], "ci", lambda y, x: np.cos(x) / x, 64),
    sp.elliptic_k: F(_special("ellipk"), "ellipk", ulps=8),
    sp.elliptic_e: F(
        lambda *x: scipy.special.ellipeinc(*x) if x[1:] else scipy.special.ellipe(*x),
        "ellipe",
        ulps=8,
    ),
    sp.zeta: F(_special("zeta"), "zeta", ulps=16),
    sp.polylog: F(_unknown, "polylog"),
    sp.hyper: F(_hypergeometric, "hyper", ulps=1024),
}
