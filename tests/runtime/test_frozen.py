"""`to_scipy()`, against SciPy's own distributions, mpmath and results on paper."""

import math
import pickle
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

import derive

HALF, COUNTS, RANKS = (0, "oo"), (0, "oo"), (1, "oo")


@cache
def density(formula, support=None):
    return derive.from_pdf(formula, support, method="numeric").sampler().to_scipy()


@cache
def mass(formula, support):
    return derive.from_pmf(formula, support).sampler().to_scipy()


def zipf_entropy(s):
    return float(mp.log(mp.zeta(s)) - s * mp.zeta(s, derivative=1) / mp.zeta(s))


@pytest.mark.parametrize(
    "formula, support, expected",
    [
        ("exp(-(x-10^6)^2/2)", None, stats.norm.entropy()),
        ("exp(-(x*10^30)^2/2)", None, stats.norm(0, 1e-30).entropy()),
        ("1/(1+(x/10^40)^2)", None, stats.cauchy(0, 1e40).entropy()),
        ("1", (3, 4), 0),
        ("x^(-1/2)*(1-x)^(-9/10)", (0, 1), stats.beta(0.5, 0.1).entropy()),
        ("x^(-0.999)*exp(-x)", HALF, stats.gamma(0.001).entropy()),
        ("x^(-1.001)", (1, "oo"), stats.pareto(0.001).entropy()),
        ("exp(-x^2/2)+exp(-(x-1000)^2/2)", None, stats.norm.entropy() + math.log(2)),
        ("2^-floor(x)", (0, 100), 2 * math.log(2)),
        ("abs(x-1)^(-1/2)", (0, 2), math.log(4) - 1),
    ],
)
def test_entropy_of_a_density(formula, support, expected):
    assert density(formula, support).entropy() == pytest.approx(expected, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(
    "formula, support, expected",
    [
        ("2000^k/k!", COUNTS, stats.entropy(stats.poisson(2000).pmf(np.arange(3000)))),
        ("(1-10^-9)^k", COUNTS, stats.geom(1e-9).entropy()),
        ("k^-2", RANKS, zipf_entropy(2)),
        ("k^-1.1", RANKS, zipf_entropy(1.1)),
        ("k^-1.0001", RANKS, zipf_entropy(1.0001)),
        ("1", (10**12, 10**12 + 9), math.log(10)),
    ],
)
def test_entropy_of_a_mass_function(formula, support, expected):
    assert mass(formula, support).entropy() == pytest.approx(expected, rel=1e-7)


def test_logarithms_of_tails_beyond_underflow():
    x = np.array([-1e10, -1e4, -40, -3, 0, 9, 40])
    normal = density("exp(-x^2/2)")
    assert normal.logcdf(x) == pytest.approx(special.log_ndtr(x), rel=1e-11, abs=0)
    assert normal.logsf(-x) == pytest.approx(special.log_ndtr(x), rel=1e-11, abs=0)
    gamma = density("x^4*exp(-x)", HALF)
    assert gamma.logcdf(1e-200) == pytest.approx(-1000 * math.log(10) - math.log(120), rel=1e-12)
    assert gamma.logsf(2000) == pytest.approx(float(mp.log(mp.gammainc(5, 2000) / 24)), rel=1e-12)
    assert density("x^-3", (1, "oo")).logsf(1e300) == pytest.approx(-600 * math.log(10), rel=1e-12)
    assert density("(1-x)^499", (0, 1)).logsf(0.99) == pytest.approx(500 * math.log(0.01))
    assert density("exp(-x)", (0, 1001)).logsf(1000) == pytest.approx(
        -1000 + math.log(1 - 1 / math.e), rel=1e-12
    )


def test_logarithms_of_sums_beyond_underflow():
    poisson = mass("2000^k/k!", COUNTS)
    below, above = mp.gammainc(11, 2000, regularized=True), mp.gammainc(9001, 0, 2000, True)
    assert poisson.logcdf(10) == pytest.approx(float(mp.log(below)), rel=1e-12)
    assert poisson.logsf(9000.5) == pytest.approx(float(mp.log(above)), rel=1e-12)
    assert mass("(1-10^-9)^k", COUNTS).logsf(1e12) == pytest.approx(
        (1e12 + 1) * math.log1p(-1e-9), rel=1e-12
    )
    assert mass("k^-9", RANKS).logsf(1e50) == pytest.approx(
        -400 * math.log(10) - math.log(8 * special.zeta(9)), rel=1e-12
    )


def test_expectations_with_bounds():
    far = density("exp(-(x-10^6)^2/2)")
    assert far.expect(lambda x: (x - 1e6) ** 2) == pytest.approx(1, rel=1e-8)
    assert far.expect(lambda x: 1 if x > 1e6 + 1 else 0) == pytest.approx(stats.norm.sf(1))
    normal = density("exp(-x^2/2)")
    mills = stats.norm.pdf(30) / stats.norm.sf(30)
    assert normal.expect(lb=30, conditional=True) == pytest.approx(mills, rel=1e-11)
    assert normal.expect(ub=-30, conditional=True) == pytest.approx(-mills, rel=1e-11)
    assert normal.expect(lb=-1, ub=2) == pytest.approx(stats.norm.pdf(1) - stats.norm.pdf(2))
    assert normal.expect(math.exp) == pytest.approx(math.exp(0.5), rel=1e-11)
    assert density("1", (3, 4)).expect(lambda x: (4 - x) ** -0.5) == pytest.approx(2, rel=1e-8)
    assert density("x^-3", (1, "oo")).expect(lambda x: x * x) == math.inf


@pytest.mark.parametrize("method", ["auto", "numeric"])
def test_expectations_count_atoms(method):
    law = derive.from_sf("exp(-x)/2", (0, 2), method=method).sampler().to_scipy()
    top = math.exp(-2) / 2
    assert law.expect() == pytest.approx(0.5 - top, rel=1e-11)
    assert law.expect(lambda x: x == 2) == pytest.approx(top, rel=1e-9)
    assert law.expect(lambda x: 1, ub=0) == pytest.approx(0.5, rel=1e-11)
    assert law.expect(lb=2, conditional=True) == pytest.approx(2, rel=1e-11)
    assert law.entropy() == -math.inf


def test_expectations_of_mass_functions():
    poisson, peer = mass("2000^k/k!", COUNTS), stats.poisson(2000)
    k = np.arange(2100, 2201)
    assert poisson.expect(lambda k: k * (k - 1)) == pytest.approx(4e6, rel=1e-12)
    assert poisson.expect(lb=2100, ub=2200, conditional=True) == pytest.approx(
        np.average(k, weights=peer.pmf(k)), rel=1e-11
    )
    assert mass("(1-10^-9)^k", COUNTS).expect() == pytest.approx(1e9 - 1, rel=1e-10)
    assert mass("k^-2", RANKS).expect(lambda k: 1 / k) == pytest.approx(
        special.zeta(3) / special.zeta(2), rel=1e-11
    )
    assert mass("k^-2", RANKS).expect() == math.inf


def test_a_table_keeps_its_fractions_and_its_tails():
    table = derive.from_pmf({0.5: 1, 0.75: 3, 2: 4e-30}).sampler().to_scipy()
    assert table.expect(lb=0.75, conditional=True) == pytest.approx(0.75)
    assert (table.pmf(0.75), table.cdf(0.6)) == pytest.approx((0.75, 0.25))
    assert table.logsf(1) == pytest.approx(-30 * math.log(10))
    assert table.entropy() == pytest.approx(stats.entropy([1, 3]))
    assert set(pickle.loads(pickle.dumps(table)).rvs(50, random_state=0)) == {0.5, 0.75}


def test_huge_draws_do_not_wrap_around():
    draws = mass("k^-1.1", RANKS).rvs(2000, random_state=0)
    assert draws.min() >= 1 and draws.max() > 2.0**63
    assert mass("2000^k/k!", COUNTS).rvs(3, random_state=0).dtype == np.int64


def test_moments_on_a_huge_scale():
    found = density("exp(-x/10^120)", HALF).stats("mvsk")
    assert found == pytest.approx((1e120, 1e240, 2, 6), rel=1e-10)
