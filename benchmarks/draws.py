"""Draws and quantiles beside SciPy and NumPy, in one run: python benchmarks/draws.py

Each ratio is the peer's CPU time divided by ours, so above 1 we are faster.
"""

import math
import time
import timeit
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.stats.sampling import NumericalInversePolynomial

import derive

COUNT = 10_000_000
RNG = np.random.default_rng(0)

# The formula, its support, the same density for PINV, and NumPy's own sampler if it has one.
DENSITIES = [
    ("x^3/(exp(x)-1)", (0, "oo"), lambda x: x and x**3 * math.exp(-x) / -math.expm1(-x), None),
    ("exp(-x)", (0, "oo"), lambda x: math.exp(-x), RNG.standard_exponential),
    ("exp(-x^2/2)", ("-oo", "oo"), lambda x: math.exp(-x * x / 2), RNG.standard_normal),
    ("x^1.5*exp(-x)", (0, "oo"), lambda x: x**1.5 * math.exp(-x), partial(RNG.gamma, 2.5, 1)),
    ("x*(1-x)^4", (0, 1), lambda x: x * (1 - x) ** 4, partial(RNG.beta, 2, 5)),
    ("(1+x^2/5)^-3", ("-oo", "oo"), lambda x: (1 + x * x / 5) ** -3, partial(RNG.standard_t, 5)),
    ("1.1+sin(5*x)", (0, 10), lambda x: 1.1 + math.sin(5 * x), None),
]


def seconds(job: Callable[..., object], *arguments: object) -> float:
    return min(timeit.repeat(partial(job, *arguments), timer=time.process_time, number=1, repeat=3))


def densities() -> None:
    print(f"{'density':44}{'ns a draw':>10}{'PINV':>7}{'NumPy':>7}{'PINV ppf':>10}")
    u = RNG.random(COUNT)
    for formula, support, pdf, built_in in DENSITIES:
        ours = derive.from_pdf(formula, support).sampler()
        pinv = NumericalInversePolynomial(
            SimpleNamespace(pdf=pdf), domain=ours.support, center=ours.ppf(0.5), random_state=RNG
        )
        draws = seconds(ours.sample, COUNT, RNG)
        numpy = f"{seconds(built_in, COUNT) / draws:.1f}" if built_in else "-"
        print(
            f"{formula:44}{draws / COUNT * 1e9:10.1f}{seconds(pinv.rvs, COUNT) / draws:7.1f}"
            f"{numpy:>7}{seconds(pinv.ppf, u) / seconds(ours.ppf, u):10.1f}"
        )


if __name__ == "__main__":
    densities()
