"""Random small features in the unit square or cube, whose areas and masses are known exactly."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special


class Shape(NamedTuple):
    condition: str
    size: float
    contains: object  # a function of the columns


class Problem(NamedTuple):
    pdf: str
    assume: str | tuple
    values: dict
    variables: str
    mass: float  # the formula is 1 at the corner (0, 1, 1)
    share: float  # of the mass that `contains` picks
    contains: object


def _squares(centre):
    return " + ".join(f"({x} - {c})^2" for x, c in zip("xyz", centre, strict=False))


def _ball(count):
    return math.pi ** (count / 2) / math.gamma(count / 2 + 1)


def shapes(centre, r, written):
    """`written` is how the formulas give the size r: as a number, or as a parameter."""
    (a, b, *_), count, d2 = centre, len(centre), _squares(centre)
    gaps = [f"Abs({x} - {c})" for x, c in zip("xyz", centre, strict=False)]

    def norm(p, order=2):
        return np.linalg.norm(p - centre, order, axis=-1)

    def disc(p):
        return np.hypot(p[:, 0] - a, p[:, 1] - b)

    ball = _ball(count) * r**count
    return {
        "ball": Shape(f"{d2} < {written}^2", ball, lambda p: norm(p) < r),
        "distance": Shape(f"sqrt({d2}) < {written}", ball, lambda p: norm(p) < r),
        "shell": Shape(
            f"({d2} < {written}^2) & ({d2} > {written}^2/4)",
            ball * (1 - 2.0**-count),
            lambda p: (r / 2 < norm(p)) & (norm(p) < r),
        ),
        "rod": Shape(f"{_squares((a, b))} < {written}^2", math.pi * r**2, lambda p: disc(p) < r),
        "cube": Shape(
            f"Max({', '.join(gaps)}) < {written}", (2 * r) ** count, lambda p: norm(p, np.inf) < r
        ),
        "diamond": Shape(
            f"{' + '.join(gaps)} < {written}",
            (2 * r) ** count / math.factorial(count),
            lambda p: norm(p, 1) < r,
        ),
        "slot": Shape(f"{gaps[0]} < {written}", 2 * r, lambda p: abs(p[:, 0] - a) < r),
        "slanted slot": Shape(
            f"Abs(y - {b} - x/9) < {written}", 2 * r, lambda p: abs(p[:, 1] - b - p[:, 0] / 9) < r
        ),
        "wavy slot": Shape(
            f"Abs(y - {b} - sin(3*x)/9) < {written}",
            2 * r,
            lambda p: abs(p[:, 1] - b - np.sin(3 * p[:, 0]) / 9) < r,
        ),
        "corner": Shape(f"x + y < {written}", r**2 / 2, lambda p: p[:, 0] + p[:, 1] < r),
        "notch": Shape(
            f"y < {written} - (x - {a})^2/{written}",
            4 / 3 * r**2,
            lambda p: p[:, 1] < r - (p[:, 0] - a) ** 2 / r,
        ),
        "squircle": Shape(
            f"(x - {a})^4 + (y - {b})^4 < {written}^4",
            4 * r**2 * math.gamma(1.25) ** 2 / math.gamma(1.5),
            lambda p: (p[:, 0] - a) ** 4 + (p[:, 1] - b) ** 4 < r**4,
        ),
    }


def peaks(centre, r, written):
    """Formulas that are 1 at the centre, with their integrals. All their mass is within 40 r."""
    count, s2 = len(centre), f"({_squares(centre)})/{written}^2"
    sides = [f"({x} - {c})/{written}" for x, c in zip("xyz", centre, strict=False)]
    ball = _ball(count) * r**count
    return {
        "normal": (f"exp(-{s2})", ball * math.gamma(count / 2 + 1)),
        "flat top": (f"exp(-({s2})^2)", ball * math.gamma(count / 4 + 1)),
        "cusp": (f"exp(-sqrt({s2}))", ball * math.gamma(count + 1)),
        "dome": (f"Max(0, 1 - {s2})", ball * 2 / (count + 2)),
        "cone": (f"(1 - Min(1, sqrt({s2})))", ball / (count + 1)),
        "sech": ("*".join(f"sech({side})" for side in sides), (math.pi * r) ** count),
        "erfc": (f"erfc({s2})", ball * special.gamma(count / 4 + 0.5) / math.sqrt(math.pi)),
        "sheared": (
            f"exp(-({sides[0]} + {sides[1]})^4 - "
            + " - ".join(f"({s})^4" for s in sides[1:])
            + ")",
            (2 * math.gamma(1.25) * r) ** count,
        ),
    }


def problem(rng, count, kind, role):
    """`role` is "hole" or "spot" for a shape, and "peak" or "dip" for a peak."""
    centre = np.round(rng.uniform(0.2, 0.7, count), 3)
    r = float(f"{10 ** rng.uniform(-4.5, -2.4 if role in ('peak', 'dip') else -1):.2g}")
    written, values = ("a", {"a": r}) if rng.random() < 0.4 else (f"{r:.6f}", {})
    assume = ("a > 0",) * bool(values)
    if role in ("peak", "dip"):
        formula, size = peaks(centre, r, written)[kind]
        height = -0.5 if role == "dip" else float(f"{10 ** rng.uniform(-2, 1) / size:.2g}")
        mass = 1 + height * size
        share = (height * size + _ball(count) * (40 * r) ** count) / mass

        def near(p):
            return np.linalg.norm(p - centre, axis=-1) < 40 * r

        return Problem(f"1 + {height}*{formula}", assume, values, "xyz"[:count], mass, share, near)
    condition, size, contains = shapes(centre, r, written)[kind]
    height = 0 if role == "hole" else float(f"{10 ** rng.uniform(-2, 1) / size + 2:.2g}")
    pdf = f"Piecewise(({height}, {condition}), (1, True))"
    if role == "hole" and "&" not in condition:
        pdf, assume = "1", (*assume, condition.replace("<", ">"))
    mass = 1 + (height - 1) * size
    return Problem(pdf, assume, values, "xyz"[:count], mass, height * size / mass, contains)
