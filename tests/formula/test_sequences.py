"""Mass functions written with named sequences, or with signs that cancel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import derive


@pytest.mark.parametrize(
    ("formula", "first_three"),
    [
        ("fibonacci(k)/2^k", [1 / 4, 1 / 8, 1 / 8]),
        ("harmonic(k)/2^k", np.array([1 / 2, 3 / 8, 11 / 48]) / np.log(4)),
        ("FallingFactorial(k, 2)/2^k", [0, 1 / 8, 3 / 16]),
        ("KroneckerDelta(k, 2) + 2^(-k)", [1 / 4, 5 / 8, 1 / 16]),
    ],
)
def test_named_sequences(formula, first_three):
    sampler = derive.from_pmf(formula, (1, "oo"), method="numeric").sampler()
    assert_allclose(sampler.pmf([1, 2, 3]), first_three, rtol=1e-12)


def test_an_alternating_binomial_has_sibuyas_tail():
    sampler = derive.from_pmf("(-1)^(k+1)*binomial(1/2, k)", (1, "oo"), method="numeric").sampler()
    # P(K > k) = C(2k, k) / 4^k, which tends to 1 / sqrt(pi k).
    assert_allclose(sampler.sf([2, 1e20]), [3 / 8, 1e-10 / np.sqrt(np.pi)], rtol=1e-12)


def test_a_polynomial_needs_a_stated_degree():
    with pytest.raises(derive.Error, match="degree of hermite is n"):
        derive.from_pdf("hermite(n, x)^2*exp(-x^2)")
