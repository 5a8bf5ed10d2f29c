"""Interval bounds hold every value that mpmath finds inside the box."""

import random

import mpmath
import numpy as np
import pytest
import sympy as sp

from derive.arithmetic.intervals import Interval, enclosure

x, a = sp.symbols("x a", real=True)
UNARY = [sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.Abs, sp.sqrt, sp.cosh, sp.atan, sp.erfc]
UNARY += [sp.floor, sp.frac, sp.sech, sp.acos, lambda y: y**2, lambda y: y**-3]
BINARY = [sp.Add, sp.Mul, sp.Min, sp.Max, lambda y, z: y - z, lambda y, z: sp.Abs(y) ** z]


def formula(rng, depth):
    if not depth:
        return rng.choice([x, x, a, sp.Rational(rng.randint(1, 30), 7) * x])
    if rng.random() < 0.5:
        return rng.choice(UNARY)(formula(rng, depth - 1))
    return rng.choice(BINARY)(formula(rng, depth - 1), formula(rng, depth - 1))


def real_value(node, point):
    """None unless every part is real."""
    if node.is_Atom:
        return point[node] if node.is_Symbol else mpmath.mpf(node.evalf(40))
    parts = [real_value(part, point) for part in node.args]
    if None in parts:
        return None
    names = [sp.Dummy() for _ in parts]
    value = sp.lambdify(names, node.func(*names), "mpmath")(*parts)
    return None if value.imag else value.real


@pytest.mark.parametrize("seed", range(60))
def test_bounds_hold_the_values(seed):
    rng = random.Random(seed)
    expression = formula(rng, 3)
    for _ in range(4):
        starts = {name: rng.uniform(-3, 3) for name in (x, a)}
        box = {s: Interval(at, at + 10 ** rng.uniform(-9, 0.5)) for s, at in starts.items()}
        low, high = map(float, enclosure(expression, box))
        with mpmath.workdps(40):
            value = real_value(expression, {s: mpmath.mpf(rng.uniform(*box[s])) for s in box})
        assert value is None or not (value < low or value > high), expression


def test_a_tiny_value_keeps_its_sign():
    assert enclosure(-x * sp.exp(-x), {x: Interval(1000, 2000)}).low < 0
    assert enclosure(x * sp.exp(-x), {x: Interval(0, np.inf)}).low == 0


def test_a_condition_is_true_false_or_open():
    boxes = {x: Interval(np.array([0, 0.4, 2]), np.array([0.1, 1.5, 3]))}
    surely, possibly = enclosure(x**2 < 1, boxes)
    assert surely.tolist() == [True, False, False]
    assert possibly.tolist() == [True, True, False]
