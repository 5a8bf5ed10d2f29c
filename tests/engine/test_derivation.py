"""The path from a formula to a sampler: methods, steps, values and the time limit."""

import math

import numpy as np
import pytest
import scipy.stats
import sympy as sp

import derive

PLANCK = "x^3/(exp(x)-1)", (0, "oo")


@pytest.mark.parametrize(
    ("pdf", "values", "mean", "deviation"),
    [
        ("exp(-x^2/2)/sqrt(2*pi)", {}, 0, 1),
        ("exp(-(x-mu)^2/(2*sigma^2))", {"mu": -3, "sigma": 2}, -3, 2),
        ("exp(-(x-mu)^2/(2*sigma^2))", {"mu": -3, "sigma": -2}, -3, 2),
        ("7*exp(-2*x^2+3*x-1)", {}, 0.75, 0.5),
        ("exp(-x^2)*exp(-(x-1)^2)", {}, 0.5, 0.5),
        ("2^(-x^2)", {}, 0, 1 / math.sqrt(math.log(4))),
    ],
)
def test_normal_is_recognised_however_written(pdf, values, mean, deviation):
    d = derive.from_pdf(pdf)
    s, true = d.sampler(values), scipy.stats.norm(mean, deviation)
    assert d.method == "box-muller"
    assert s.ppf(1e-9) == pytest.approx(true.ppf(1e-9), rel=1e-12)
    assert scipy.stats.kstest(s.sample(4000, rng=0), true.cdf).pvalue > 1e-4


def test_inverse_can_be_forced_for_the_normal():
    d = derive.from_pdf("exp(-x^2/2)", method="inverse")
    u = np.random.default_rng(3).random(5)
    assert d.method == "inverse"
    assert d.sampler().sample(5, rng=3) == pytest.approx(scipy.stats.norm.ppf(u), rel=1e-9)


@pytest.mark.parametrize(
    ("pdf", "support", "method"),
    [(*PLANCK, "inverse"), ("exp(-x^2)", (0, "oo"), "box-muller"), ("x*sin(x)", (0, 1), "inverse")],
)
def test_a_method_that_does_not_apply_is_refused(pdf, support, method):
    with pytest.raises(derive.Error, match=method) as caught:
        derive.from_pdf(pdf, support, method=method)
    assert caught.value.cause == "unsupported"


def test_numeric_fallback_says_why_and_how_well():
    d = derive.from_pdf(*PLANCK)
    words = " ".join(step.reason for step in d.steps)
    assert (d.method, d.quantile) == ("numeric", None)
    assert "were tried" in words and "error measured" in words
    assert f"{math.pi**4 / 15:.9f}" in words


def test_closed_cdf_is_kept_where_it_has_no_inverse():
    d = derive.from_pdf("x*sin(x)/pi", (0, "pi"))
    x = d.variable
    assert (d.method, d.quantile) == ("numeric", None)
    assert sp.expand(d.cdf - (sp.sin(x) - x * sp.cos(x)) / sp.pi) == 0


def test_a_constant_is_found_and_needs_no_value():
    d = derive.from_pdf("c*x^2", (0, 2))
    assert d.pdf == 3 * d.variable**2 / 8
    assert [step.title for step in d.steps if step.notice] == ["Normalise: the mass is not 1"]
    assert d.sampler().ppf(0.125) == pytest.approx(1, rel=1e-12)
    with pytest.raises(derive.Error) as caught:
        d.sampler(c=-1)
    assert caught.value.cause == "negative"


def test_results_are_in_the_callers_symbols():
    t, k = sp.Symbol("t", positive=True), sp.Symbol("k", positive=True)
    d = derive.from_pdf(k * sp.exp(-k * t), (0, sp.oo))
    assert d.cdf == 1 - sp.exp(-k * t)
    assert d.sampler({k: 2}).sf(1) == pytest.approx(math.exp(-2), rel=1e-12)


def test_a_parameter_may_be_called_u():
    d = derive.from_pdf("u*exp(-u*x)", (0, "oo"))
    assert d.quantile == -sp.log(1 - d.u) / sp.Symbol("u")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "No value is given for lambda"),
        ({"lamda": 1}, "Did you mean lambda"),
        ({"lambda": 1, "λ": 2}, "two values"),
        ({"lambda": math.nan}, "finite real"),
        ({"lambda": 1j}, "finite real"),
        ({"lambda": []}, "empty"),
        ({"lambda": [3, 0.5]}, "lambda > 1 does not hold at lambda = 0.5"),
    ],
)
def test_bad_values(values, message):
    d = derive.from_pdf("lambda*exp(-lambda*x)", (0, "oo"), assume="lambda > 1")
    with pytest.raises(derive.Error, match=message) as caught:
        d.sampler(values)
    assert caught.value.cause == "parameter"


@pytest.mark.parametrize("options", [{"method": "fast"}, {"timeout": -1}, {"tolerance": 0}])
def test_bad_options(options):
    with pytest.raises(derive.Error, match=next(iter(options))):
        derive.from_pdf("x", (0, 1), **options)


def test_past_the_timeout_it_goes_on_numerically():
    d = derive.from_pdf("exp(-x)", (0, "oo"), timeout=0)
    assert d.method == "numeric" and "timeout" in d.text()
    assert d.sampler().isf(1e-50) == pytest.approx(50 * math.log(10), rel=1e-12)


@pytest.mark.parametrize(
    ("pdf", "support", "cause"),
    [
        ("a*exp(x)", (0, "oo"), "diverges"),
        ("x", ("a", "a"), "empty-support"),
        ("c*sin(x)", (0, 6), "negative"),
    ],
)
def test_what_no_values_can_mend_is_refused_at_once(pdf, support, cause):
    with pytest.raises(derive.Error) as caught:
        derive.from_pdf(pdf, support)
    assert caught.value.cause == cause


def test_an_assumed_boundary_that_gives_no_density_is_refused():
    d = derive.from_pdf("c*exp(-x)", (0, 5), assume="c >= 0")
    with pytest.raises(derive.Error, match="c > 0") as caught:
        d.sampler(c=0)
    assert caught.value.cause == "zero"


def test_rates_far_apart_do_not_become_a_polynomial_of_huge_degree():
    d = derive.from_pdf("exp(-10^6*x) + exp(-x/10^6)/10^12", (0, "oo"), timeout=60)
    assert d.cdf is not None
    assert d.sampler().isf(0.125) == pytest.approx(1e6 * math.log(4), rel=1e-12)
