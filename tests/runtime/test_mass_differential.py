"""Mass functions with parameters, at seeded values, against plain sums of the typed formula."""

import math
from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import derive
from derive.arithmetic.floats import evaluate

pytestmark = pytest.mark.thorough

U = np.array([0.0137, 0.291, 0.613, 0.9871])
LONGEST = 4000  # terms, by which every series here has faded


def number(rng):
    return (
        rng.choice([-1, 1]) * 10 ** rng.uniform(-6, 6) if rng.random() < 0.4 else rng.normal(0, 30)
    )


DRAWS = {
    "a": number,
    "c": lambda rng: 10 ** rng.uniform(-2, 3),
    "q": lambda rng: rng.uniform(0.01, 0.95),
    "r": lambda rng: rng.choice([1, 0.5, 2, rng.uniform(0, 3)]),
    "m": lambda rng: rng.integers(-30, 10),
    "n": lambda rng: rng.integers(0, 60),
}

# Each formula is Python too.
FORMULAS = [
    ("k + max(0, a - 20)", (0, "n")),
    ("q**k - q**(k + min(1, 20*c))", (0, "oo")),
    ("min(20*c, k)", (1, 4)),
    ("min(1/4, 5*c) + 0*k + k*max(0, c - 50)", (1, 4)),
    ("max(a - 20, k)", (1, 30)),
    ("exp(-c)*c**k/factorial(k)", (0, 60)),
    ("exp(-(k - q)**2/(2*(3*q + c/50)**2))/sqrt(2*pi)/(3*q + c/50)", (-2000, 2000)),
    ("binomial(n, k)/2**n", (0, 20)),
    ("abs(k - a)", ("m", "n")),
    ("r**k", ("m", "n")),
    ("min(q, 1/2)**k", ("m", "oo")),
    ("sqrt((k + 1 + a)**2) - sqrt((k + a)**2)", (0, "n")),
    ("atan(k + 1 - c) - atan(k - c)", ("m", "n")),
    ("(k + 1)**c - k**c", (0, 5)),
    ("Piecewise((q**k, c < 10), (q**(2*k), True))", (0, "oo")),
    ("Piecewise((1, k < c), (q**k, True))", (0, "oo")),
]


@cache
def derived(formula, support):
    return derive.from_pmf(formula, support, variable="k")


def plain_terms(formula, support, values):
    """The outcomes and their probabilities, or None if the values give no mass function."""
    names = {**vars(math), **values, "oo": LONGEST, "binomial": math.comb}
    names["Piecewise"] = lambda *pieces: next(value for value, holds in pieces if holds)
    lower, upper = (eval(str(end), names) for end in support)
    code, k = compile(formula, "formula", "eval"), range(lower, upper + 1)
    try:
        terms = np.array([eval(code, names, {"k": one}) for one in k], float)
    except (ArithmeticError, ValueError):
        return None
    return (np.array(k), terms / terms.sum()) if terms.any() and terms.min() >= 0 else None


def check(formula, support, seed, count):
    d, rng, valid = derived(formula, support), np.random.default_rng(seed), []
    for _ in range(count):
        values = {p.name: np.array(DRAWS[p.name](rng)).item() for p in d.parameters}
        if (found := plain_terms(formula, support, values)) is None:
            continue
        k, terms = found
        sums = np.cumsum(terms)
        rows = np.searchsorted(sums, U)
        valid.append((values, k[rows], sums[rows], terms[rows]))
        at = {p: float(values[p.name]) for p in d.parameters}
        if not all(evaluate(condition, at) for condition in d.conditions):
            continue
        for u, row in zip(U, rows, strict=True):
            here = {**at, d.variable: int(k[row]), d.u: u}
            for shown, expected in (d.pdf, terms), (d.cdf, sums), (d.quantile, k):
                if shown is not None and not shown.has(sp.Sum):
                    found = complex(shown.xreplace({s: sp.Float(v, 40) for s, v in here.items()}))
                    assert found == pytest.approx(expected[row], rel=1e-8), (values, shown)
    sets, k, sums, terms = zip(*valid, strict=True)
    s = d.sampler({name: [values[name] for values in sets] for name in sets[0]})
    k = np.transpose(k)
    np.testing.assert_array_equal(s.ppf(U[:, None]), k, str(sets))
    np.testing.assert_allclose([s.cdf(k).T, s.pmf(k).T], [sums, terms], 1e-8, err_msg=str(sets))


@pytest.mark.parametrize("formula, support", FORMULAS)
def test_against_a_plain_sum(formula, support):
    check(formula, support, 0, 8)


def test_one_set_among_thousands_that_the_closed_form_does_not_hold_for():
    r = np.linspace(0.2, 0.9, 3000)
    r[1234] = 1
    s = derived("r**k", ("m", "n")).sampler(r=r, m=0, n=9)
    terms = r ** np.arange(10.0)[:, None]
    assert s.cdf(3) == pytest.approx(terms[:4].sum(axis=0) / terms.sum(axis=0), rel=1e-12)
    assert s.pmf(9) == pytest.approx(terms[9] / terms.sum(axis=0), rel=1e-12)
    assert s.sample(rng=0)[1234] == np.ceil(10 * np.random.default_rng(0).random(3000)[1234]) - 1


@pytest.mark.parametrize("a, b", [(2, 3), (200, 30)])
def test_bessel_functions_of_negative_order(a, b):
    s = derived("(a/b)**(k/2)*besseli(k, 2*sqrt(a*b))", ("-oo", "oo")).sampler(a=a, b=b)
    p = [1e-12, 0.01, 0.9]
    assert s.ppf(p).tolist() == stats.skellam(a, b).ppf(p).tolist()


@pytest.mark.parametrize("power", [1.0001, 1 + 1e-11])
def test_a_zipf_exponent_just_above_one(power):
    s = derived("k**-s", (1, "oo")).sampler(s=power)
    assert s.pmf(1) == pytest.approx(1 / special.zeta(power), rel=1e-12)
