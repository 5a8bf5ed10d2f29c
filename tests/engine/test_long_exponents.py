"""Fitted decimals and huge whole numbers as exponents, in a SymPy that is left as it is."""

import math
import pickle
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import derive
from derive.arithmetic.held import Held, hold
from derive.render import plain

K = 1.87654321
HALF_LINE = (0, "oo")
WEIBULL = stats.weibull_min(K, scale=24.5).ppf(0.3)
QUANTILES = [
    ("pdf", "x^0.87654321*exp(-24*x^1.87654321)", HALF_LINE, (-math.log(0.7) / 24) ** (1 / K)),
    ("pdf", "(x/24.5)^1.87654321", (0, 12), 12 * 0.3 ** (1 / (K + 1))),
    ("pdf", "x^0.87654321", (0.3, 24), (0.7 * 0.3**K + 0.3 * 24**K) ** (1 / K)),
    ("cdf", "1-exp(-(x/24.5)^1.87654321)", HALF_LINE, WEIBULL),
    ("hazard", "1.87654321/24.5*(x/24.5)^0.87654321", HALF_LINE, WEIBULL),
    ("sf", "(1+x/24)^-1.87654321", HALF_LINE, stats.lomax(K, scale=24).ppf(0.3)),
    ("pdf", "x^0.87654321*exp(-x/24.5)", HALF_LINE, stats.gamma(K, scale=24.5).ppf(0.3)),
    ("pdf", "exp(-1.87654321*x)", (0, "log(24)"), stats.truncexpon(K * math.log(24)).ppf(0.3) / K),
    ("pdf", "0.95^x", (0, K), math.log(0.7 + 0.3 * 0.95**K) / math.log(0.95)),
    ("pdf", "exp(x*log(24))", (0, K), math.log(0.7 + 0.3 * 24**K) / math.log(24)),
    ("pdf", "x^500", (0.123456789, K), K * 0.3 ** (1 / 501)),
    ("hazard", "1.87654321/(24+x)", HALF_LINE, stats.lomax(K, scale=24).ppf(0.3)),
    ("hazard", "1.87654321/x", (24, "oo"), stats.pareto(K, scale=24).ppf(0.3)),
    ("pdf", "2^x", (0, 10**9), 10**9 + math.log2(0.3)),
    ("pdf", "3^-x", (10**8, "oo"), 10**8 - math.log(0.7, 3)),
    ("pdf", "x^1000000000", (0, 3), 3 * 0.3 ** (1 / (10**9 + 1))),
]


@pytest.mark.parametrize(("start", "formula", "support", "expected"), QUANTILES)
def test_closed_form_is_found_and_evaluates(start, formula, support, expected):
    d = getattr(derive, f"from_{start}")(formula, support)
    assert d.method == "inverse"
    assert d.sampler().ppf(0.3) == pytest.approx(expected, rel=1e-12)
    quantile = pickle.loads(pickle.dumps(d.quantile))
    exact = quantile.subs(d.u, sp.Rational(3, 10)).evalf()
    assert float(exact) == pytest.approx(expected, rel=1e-12)


def test_decimals_are_shown_as_typed_and_sympy_can_use_them():
    d = derive.from_pdf("x^0.87654321*exp(-24*x^1.87654321)", HALF_LINE)
    assert plain(d.quantile) == "(-log(1 - u)/24)^(1/1.87654321)"
    assert "x**0.87654321" in str(d.pdf) and "0.87654321" in sp.latex(d.pdf)
    assert "pow(x, 0.8765432" in sp.ccode(d.pdf) and "const" not in sp.ccode(d.pdf)
    assert sp.lambdify(d.variable, d.cdf)(0.2) == pytest.approx(-math.expm1(-24 * 0.2**K))


def test_a_scale_comes_back_whole_from_a_short_exponent():
    d = derive.from_pdf("(x/1234.5)^2.3*exp(-(x/1234.5)^3.3)", HALF_LINE)
    assert d.quantile == sp.Rational("1234.5") * (-sp.log(1 - d.u)) ** (1 / sp.Rational("3.3"))


def test_the_callers_sympy_still_takes_roots():
    derive.from_pdf("x^0.87654321", (0.3, 24))
    sp.core.cache.clear_cache()
    assert sp.root(2**64, 8) == 256 and sp.cbrt(10**36) == 10**12


FRACTIONS = st.fractions(-50, 50, max_denominator=10**9).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(FRACTIONS, FRACTIONS, st.sampled_from([Fraction(1), Fraction(-2), Fraction(1, 2)]))
def test_arithmetic_on_held_numbers_is_exact(a, b, c):
    x, first, second = sp.Symbol("x"), Held(sp.Rational(a)), Held(sp.Rational(b))
    assert first * second + c == hold(sp.Rational(a * b + c))
    assert (c - first) / second == hold(sp.Rational((c - a) / b))
    held = hold(sp.Rational(a))
    assert held * x - x * held == 0 and x**held / x**held == 1


def test_the_logarithm_of_a_held_number_near_one():
    logarithm = sp.log(Held(1 - sp.Rational(1, 10**9)))
    assert float(logarithm.evalf(3)) == pytest.approx(-1e-9, rel=1e-2) and logarithm.is_negative
