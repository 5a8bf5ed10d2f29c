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
from scipy import stats
from scipy.stats.sampling import DiscreteGuideTable, NumericalInversePolynomial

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

# The table or formula, its support and values, and the probabilities for SciPy's guide table.
POISSON = "exp(-m)*m^k/k!"
WEIGHTS = RNG.random(10_000)
MASSES = [
    ("loaded die", {1: 5, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1}, None, {}, [5, 1, 1, 1, 1, 1]),
    ("10,000 weights", dict(enumerate(WEIGHTS)), None, {}, WEIGHTS),
    ("geometric", "p*(1-p)^k", (0, "oo"), {"p": 0.01}, 0.99 ** np.arange(4000)),
    ("Poisson, mean 3.5", POISSON, (0, "oo"), {"m": 3.5}, stats.poisson.pmf(range(40), 3.5)),
    (
        "Poisson, mean 1e6",
        POISSON,
        (0, "oo"),
        {"m": 1e6},
        stats.poisson.pmf(range(992_000, 1_008_000), 1e6),
    ),
    ("zeta(2), which SciPy must cut at 1e6", "k^-2", (1, "oo"), {}, np.arange(1, 1e6) ** -2),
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


def masses() -> None:
    print(f"{'mass function':44}{'ns a draw':>10}{'DiscreteGuideTable':>20}")
    for name, source, support, values, probabilities in MASSES:
        ours = derive.from_pmf(source, support).sampler(values)
        draws = seconds(ours.sample, COUNT, RNG)
        peer = seconds(DiscreteGuideTable(probabilities, random_state=RNG).rvs, COUNT)
        print(f"{name:44}{draws / COUNT * 1e9:10.1f}{peer / draws:20.1f}")


if __name__ == "__main__":
    densities()
    masses()
