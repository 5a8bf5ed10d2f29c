"""Survival functions with caps, jumps and censoring, held against the typed formula in mpmath."""

import os
import random

import mpmath
import pytest
import sympy as sp

import derive
from differential.formulas import values

pytestmark = pytest.mark.thorough

CURVES = [
    "exp(-x/s)",
    "exp(-(x/s)**k)",
    "(1 + x/s)**(-k)",
    "exp(-c*(exp(x/s) - 1))",
    "1 - (1 - exp(-x/s))**k",
    "1/(1 + (x/s)**k)",
    "Max(0, 1 - x/s)",
]
JOINS = [
    "{f}",
    "Min(1, w*{f})",
    "Min({f}, exp(-x/t))",
    "Max({f}, exp(-x/t))",
    "Piecewise(({f}, x < t), ({f}/(1 + w), True))",
    "Max(0, ({f})*(1 + w) - w)",
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LIFETIMES", 4))))
def test_quantiles_bracket_the_typed_survival_function(seed):
    rng = random.Random(seed)
    text = rng.choice(JOINS).format(f=f"({rng.choice(CURVES)})")
    end = rng.choice(["oo", "b", "110"])
    d = derive.from_sf(text, (0, end), variable="x", timeout=100)
    names = [p.name for p in d.parameters]
    typed = sp.lambdify(["x", *names], sp.sympify(text), "mpmath")
    for _ in range(6):
        given = {name: abs(value) or 0.5 for name, value in values(names, rng).items()}
        top, s = float(sp.S(given.get(end, end))), d.sampler(given)
        exact = {p: sp.Rational(given[p.name]) for p in d.parameters}
        is_shown = d.quantile is not None and all(c.xreplace(exact) for c in d.conditions)

        def survival(x, given=given, top=top):
            inside = (mpmath.mpf(given[name]) for name in names)
            return 1 if x < 0 else 0 if x >= top else typed(x, *inside)

        for q in (2.0**-70, 2.0**-7, 0.625, 1 - 2.0**-10):
            found = [s.isf(q)]
            if is_shown:
                found.append(d.quantile.xreplace(exact).subs(d.u, 1 - sp.Rational(q)).evalf(20))
            with mpmath.workdps(120):
                for x in map(mpmath.mpf, found):
                    step = 1e-12 * x + mpmath.mpf(10) ** -300
                    assert survival(x + step) <= q * (1 + 1e-12), (text, end, given, q)
                    assert survival(x - step) >= q * (1 - 1e-12), (text, end, given, q)
