"""What is no density, or out of reach, is refused with its cause and a witness."""

import re

import numpy as np
import pytest
from inverting import invert

import derive

LINE, HALF, UNIT = ("-oo", "oo"), (0, "oo"), (0, 1)


def refusal(formula, support, *tolerance, **values):
    with pytest.raises(derive.Error) as caught:
        invert(formula, support, *tolerance, **values)
    return caught.value


@pytest.mark.parametrize(
    ("formula", "support", "limit"),
    [
        ("1/(x*log(x)*log(log(x)))", (16, "oo"), "oo"),
        ("x^(-0.999999)", (1, "oo"), "oo"),
        ("x^0.3/(1+x^1.3)/log(2+x)", HALF, "oo"),
        ("exp(-x)+10^(-400)/x", (1, "oo"), "oo"),
        ("exp(-x+x^2/10^6)", HALF, "oo"),
        ("sin(x)^2/x", HALF, "oo"),
        ("abs(sin(x))/x", HALF, "oo"),
        ("1/floor(x)", (1, "oo"), "oo"),
        ("-1/(x*log(x))", (0, 0.5), "0+"),
        ("exp(1/x)", UNIT, "0+"),
        ("tan(x)", (0, "pi/2"), "pi/2-"),
        ("1/(x^2-2*x+1)", (0, 3), "1-"),
        ("1/(1-cos(x))", (1, 7), "2*pi-"),
        ("1+10^(-40)/(x-pi)^2", (0, 4), "pi-"),
    ],
)
def test_divergence_is_placed(formula, support, limit):
    error = refusal(formula, support)
    assert error.cause == "diverges" and f"as x -> {limit}." in str(error)


@pytest.mark.parametrize(
    ("formula", "support", "cause", "least", "most"),
    [
        ("1-2*exp(-10^16*(x-1/3)^2)", UNIT, "negative", 1 / 3 - 8.4e-9, 1 / 3 + 8.4e-9),
        ("x^2-2*x/3+1/9-10^(-20)", UNIT, "negative", 1 / 3 - 1e-10, 1 / 3 + 1e-10),
        ("1+1.0000001*cos(x)", (0, 5), "negative", np.pi - 4.5e-4, np.pi + 4.5e-4),
        ("exp(-x)*(1000-x)", HALF, "negative", 1000, np.inf),
        ("exp(-x)-10^(-100)/(1+x^2)", HALF, "negative", 241, np.inf),
        ("x-10^(-30)", UNIT, "negative", 0, 1e-30),
        ("-exp(-x)", HALF, "negative", 0, np.inf),
        ("sqrt((x-1/3)^2-10^(-12))", UNIT, "complex", 1 / 3 - 1e-6, 1 / 3 + 1e-6),
        ("asin(x)", (0, 1.001), "complex", 1, 1.001),
        ("exp(-x)*sqrt(2000-x)", HALF, "complex", 2000, np.inf),
    ],
)
def test_the_witness_lies_where_the_formula_fails(formula, support, cause, least, most):
    error = refusal(formula, support)
    witness = float(re.search(r"at x = (\S+)\. ", str(error))[1])
    assert error.cause == cause and least < witness < most


@pytest.mark.parametrize(
    ("formula", "support", "suggested"),
    [
        ("exp(-x)", LINE, "(0, oo)"),
        ("exp(x)", LINE, "(-oo, 0)"),
        ("x*exp(-x^2)", LINE, "(0, oo)"),
        ("sqrt(1-x^2)", LINE, "(-1, 1)"),
        ("sin(x)", (0, 7), "(0, pi)"),
        ("max(0, 1-x^2)", (2, 3), "(-1, 1)"),
    ],
)
def test_a_support_that_would_do_is_suggested(formula, support, suggested):
    assert f"a density on {suggested}" in str(refusal(formula, support))


def test_no_support_is_suggested_where_none_would_do():
    assert "a density on" not in str(refusal("1/x", HALF))


def test_a_formula_that_only_cancels_is_zero():
    assert refusal("sin(x)^2+cos(x)^2-1", UNIT).cause == "zero"


def test_a_tail_that_converges_too_late_to_see_is_not_called_divergent():
    assert refusal("(-log(x))^(-0.9)*exp(-(-log(x))^0.1/50)/x", UNIT).cause == "accuracy"


def test_the_tolerance_that_a_refusal_names_is_accepted_and_met():
    error = refusal("1/floor(x)^2", (1, "oo"))
    assert error.cause == "accuracy"
    tolerance = float(re.search(r"tolerance=(\S+) ", str(error))[1])
    law = invert("1/floor(x)^2", (1, "oo"), tolerance)
    assert law.log_mass == pytest.approx(np.log(np.pi**2 / 6), abs=tolerance)


def test_a_comb_in_a_slow_tail_is_not_dropped():
    formula = "(1+10^4*exp(-10^8*sin(x)^2))/x^2"
    assert refusal(formula, (1, "oo"), 1e-8).cause == "accuracy"
