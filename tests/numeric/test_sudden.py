"""Narrow windows, caps and poles, whose places are worked out on paper."""

import mpmath as mp
import numpy as np
import pytest
from inverting import invert
from scipy.special import ndtr

import derive

LINE = ("-oo", "oo")
COUNT, ODD = 200, 77


def with_one_odd(seed, gap):
    """Values with b = 1.1 a, but for one that is no extreme of either, and has b = (1 - gap) a."""
    a = np.random.default_rng(seed).uniform(1, 2, COUNT)
    a[ODD] = 1.4 + a[ODD] / 10
    return {"a": a, "b": a * np.where(np.arange(COUNT) == ODD, 1 - gap, 1.1)}


def arc(a, b):
    """The length over which a sin x > b."""
    return 2 * mp.acos(mp.mpf(b) / a)


@pytest.mark.parametrize(
    "formula, gap, extra",
    [
        ("max(1, a*sin(x)/b)", 1e-4, lambda a, b: 2 * mp.tan(arc(a, b) / 2) - arc(a, b)),
        ("Piecewise((100, a*sin(x) > b), (1, True))", 1e-7, lambda a, b: 99 * arc(a, b)),
        (
            "tanh(10^12*(b/a - x*(2-x)))",
            0,
            lambda a, b: -2e-6 * mp.quad(lambda t: 1 - mp.tanh(t * t), [0, 2, 9]),
        ),
        ("1 + floor(a*sin(x)/b)", 1e-7, arc),
        ("1 + Heaviside(a*x*(2-x) - b)", 1e-7, lambda a, b: 2 * mp.sqrt(1 - mp.mpf(b) / a)),
        ("1 + (a*sin(x)/b)^100000", 0, lambda a, b: mp.beta(0.5, 50_000.5)),
        (
            "1 + sech(10^6*(b/a - x*(2-x)))",
            0,
            lambda a, b: mp.quad(lambda t: mp.sech(t * t), [0, 1, 3, 9]) / 500,
        ),
    ],
)
def test_one_odd_set_of_values_among_many(formula, gap, extra):
    values = with_one_odd(0, gap)
    expected = np.full(COUNT, 3.0)
    expected[ODD] += float(extra(values["a"][ODD], values["b"][ODD]))
    assert np.exp(invert(formula, (0, 3), **values).log_mass) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    "formula, gap, cause",
    [
        ("1 + 10^-24/(b - a*x*(2-x))^2", 0, "diverges"),
        ("(b - a*sin(x))*(1.00001 + cos(9*x))", 1e-9, "negative"),
    ],
)
def test_one_set_that_is_no_density_is_refused(formula, gap, cause):
    with pytest.raises(derive.Error) as caught:
        invert(formula, (0, 3), **with_one_odd(1, gap))
    assert caught.value.cause == cause


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(
    "text, function, crest, ends",
    [
        ("besselj(0, x/s)", mp.j0, 7.0156, (4, 9)),
        ("-gamma(x/s)", lambda y: -mp.gamma(y), 1.4616, (1, 3)),
        ("airyai(x/s)", mp.airyai, -1.0188, (-3, 2)),
    ],
)
def test_a_narrow_cap_of_a_special_function(text, function, crest, ends, scale):
    with mp.workdps(30):
        top = mp.findroot(lambda y: mp.diff(function, y), crest)
        level = float(function(top + 1e-4))
        left, right = (
            mp.findroot(lambda y: function(y) - level, (top + w, top + 1.1 * w))
            for w in (-1e-4, 1e-4)
        )
    formula, support = f"1 + 1000*Heaviside(min({text}, 2) - c)", [f"{end}*s" for end in ends]
    expected = scale * float(ends[1] - ends[0] + 1000 * (right - left))
    assert np.exp(invert(formula, support, s=scale, c=level).log_mass) == pytest.approx(
        expected, rel=1e-11
    )


def test_three_close_crossings_of_a_polynomial():
    # (x - 1.37) (x - 1.3701) (x - 1.3702), multiplied out
    cubic = "x^3 - 4.1103*x^2 + 5.63152202*x - 2.5719160974"
    law = invert(f"Piecewise((1000, {cubic} > 0), (1, True))", (0, 3))
    assert np.exp(law.log_mass) == pytest.approx(3 + 999 * (1e-4 + 3 - 1.3702), rel=1e-12)


@pytest.mark.parametrize(
    "formula, x, expected",
    [
        ("exp(-10*floor(abs(x)))", 3, np.exp(-30) / 2),
        ("1000^-ceiling(abs(x - 1/3))", 10 / 3, 1e-9 / 2),
    ],
)
def test_two_sided_staircases(formula, x, expected):
    assert invert(formula, LINE).sf(np.array(x)) == pytest.approx(expected, rel=1e-12, abs=0)


def test_a_mixture_whose_peaks_overlap():
    rng = np.random.default_rng(0)
    weights, means, spreads = rng.uniform([0.1, 1, 0.1], [1, 100, 2], (128, 3)).round(3).T
    terms = (f"{w}*exp(-(x-{m})^2/{s})" for w, m, s in zip(weights, means, spreads, strict=True))
    x, masses = np.linspace(-20, 100, 30), weights * np.sqrt(spreads)
    expected = ndtr((x[:, None] - means) / np.sqrt(spreads / 2)) @ masses / masses.sum()
    assert invert("+".join(terms), LINE).cdf(x) == pytest.approx(expected, rel=1e-11, abs=0)


def test_a_kink_at_zero_that_is_the_peak():
    below, above = (mp.exp(m * m / 2) * mp.ncdf(-m) for m in (mp.mpf(10), mp.mpf(50)))
    law = invert("exp(-(x-m)^2/2 - l*abs(x))", LINE, m=-20, l=30)
    assert law.sf(np.array(0.0)) == pytest.approx(float(above / (below + above)), rel=1e-12)
