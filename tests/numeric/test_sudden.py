"""Narrow windows, caps and poles, whose places are worked out on paper."""

import mpmath as mp
import numpy as np
import pytest
from inverting import invert

import derive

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
