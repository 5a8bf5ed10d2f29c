"""Expressions and names, printed in every language and run."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from toolchains import Call, each_target, run

from derive.arithmetic.program import Program
from derive.code.listing import Routine, local
from derive.code.target import Target

WORDS = """lambda gamma in out pi log logf sqrt exp np Math NAN M_PI fn self N class u t1 t2 x
    result base T function sample gl_x a__b lambda_ _y 2x 速さ half f64 None linux"""
AWKWARD = [*WORDS.split(), "a */ b\n#error", "q'); print('x"]
A, B, C = sp.symbols("a b c", real=True)
POINTS = np.array([[0.75, 1.5, -1.25], [-2.5, 0.375, 0.625], [1.75, -0.5, 2.25]])


def expression(rng, depth):
    """A random formula that is real and smooth at the points, whatever the signs."""
    if not depth:
        return rng.choice([A, B, C, A + sp.Rational(1, 3), B * sp.pi, 7 - C])
    p, q = expression(rng, depth - 1), expression(rng, depth - 1)
    return rng.choice(
        [
            lambda: p - 2 * q / 3,
            lambda: -p * q / (1 + q**2) ** 2,
            lambda: -(p**2) / (B - 3) ** 2,
            lambda: (p - 9) ** rng.choice([-3, -2, -1, 3, 4, 5]) * q,
            lambda: 2 ** -sp.atan(p) - sp.Rational(1, 3),
            lambda: (1 + p**2) ** rng.choice([-sp.S.Half, sp.Rational(2, 3), -A]) + q,
            lambda: sp.Piecewise((p, (A > 0) & (B > 1) | (C > 2)), (2, C < 1), (q, True)),
            lambda: sp.Piecewise((1, A > 0), (3, True)) ** B + sp.Max(A, C, 1),
        ]
    )()


@cache
def formulas():
    rng = random.Random(0)
    drawn = [expression(rng, 2) for _ in range(24)]
    exact = [dict(zip((A, B, C), map(sp.Rational, point), strict=True)) for point in POINTS]
    return drawn, [[float(each.xreplace(point)) for point in exact] for each in drawn]


@each_target
def test_formulas_and_awkward_names(toolchain, language, dtype, tmp_path):
    drawn, true = formulas()
    if language == "jax":  # it prints as NumPy does
        drawn, true = drawn[:2], true[:2]
    routines, calls = [], []
    for index, formula in enumerate(drawn):
        names = [sp.Symbol(AWKWARD[(3 * index + j) % len(AWKWARD)], real=True) for j in range(3)]
        t1, x = local("t1"), local("x")
        renamed = formula.xreplace(dict(zip((A, B, C), names, strict=True)))
        body = Program(((t1, renamed), (x, sp.log(sp.exp(sum(names)) + 1))), t1 + x)
        routines.append(Routine(f"f{index}", tuple(names), body, public=True))
        calls.append(Call("f", f"f{index}", tuple(POINTS.T)))
    target = Target.read(language, "f", dtype, None, 1e-12)
    listing = replace(target.link(routines, {}), header=("*/ ??/\n#error \\",))
    printer = target.language(listing)
    printer.closing = lambda: ""
    results = run(toolchain, {"f": printer.source()}, calls, tmp_path, dtype)
    extra = np.log1p(np.exp(POINTS.sum(axis=1)))
    for formula, got, expected in zip(drawn, results, true, strict=True):
        assert got == pytest.approx(expected + extra, rel=1e-12 if dtype == "float64" else 1e-4), (
            formula
        )
