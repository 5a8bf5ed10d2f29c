"""Seeded formulas with parameters, and values for them over twelve orders of magnitude."""

import math
import random
import re
from dataclasses import dataclass

# Names tell the role: places m, n, a, b; lengths s, t; heights c, w; shapes k, p.
FADING = [
    "exp(-(x - m)**2/(2*s**2))",
    "exp(-x**2/s**2)",
    "exp(-Abs((x - m))/s)",
    "1/(1 + (x - m)**2/s**2)",
    "1/(s**2 + x**2)",
    "1/cosh((x - m)/s)**2",
    "(1 + Abs(x)/s)**(-k - 1)",
    "Abs(x)**(k - 1)*exp(-Abs(x)/s)",
    "Max(0, 1 - Abs((x - m))/s)",
    "Max(0, 1 - x**2/s**2)",
]
ON_HALF_LINE = [
    "exp(-x/s)",
    "exp(-x/t)",
    "x*exp(-x**2/s**2)",
    "x**(k - 1)*exp(-(x/s)**k)",
    "x**(k - 1)*exp(-x/s)",
    "(1 + x/s)**(-k - 1)",
    "1/((x + s)*(x + t))",
    "1/(exp((x - m)/s) + 1)",
    "x**(k - 1)/(1 + (x/s)**k)**2",
    "exp(x/s - c*exp(x/s))",
    "x/(x + s)**3",
    "exp(-log(x/s)**2/k)/x",
]
ON_A_RANGE = [
    "x",
    "x**2",
    "x**p",
    "x**3/s**3",
    "1/x",
    "(x - m)**2",
    "1/(x - m)**2",
    "1/(1 - x)**2",
    "Abs((x - m))**p",
    "1/sqrt(Abs((x - m)))",
    "exp(x/s)",
    "exp(p*x)",
    "1 + x/s",
    "1 + p*x**2",
    "sin(x/s)",
    "cos(x/s)",
    "sin(x/s)**2",
    "cos(x/s)**2*sin(x/s)",
    "1 + p*cos(x/s)",
    "1/cos(x/s)**2",
    "sqrt(x)",
    "1/sqrt(s**2 - x**2)",
    "x/sqrt(s**2 + x**2)",
    "log(x/s)",
    "cosh(x/s)",
    "x*(s - x)",
    "x/(1 + (k**2 - 1)*x**2)",
]
JOINS = [
    "{f}",
    "{f}",
    "{f}",
    "Min(c, {f})",
    "Min(1, c*({f}))",
    "Min({f}, w*({g}))",
    "Max({f}, w*({g}))",
    "Piecewise(({f}, x < n), (w*({g}), True))",
    "Piecewise(({f}, x < n), (0, True))",
    "Piecewise((0, Abs((x - n)) < t), ({f}, True))",
    "Piecewise((w*({f}), x**2 < t**2), ({f}, True))",
    "Piecewise(({f}, {f} > c), (0, True))",
    "Max(0, {f} - c)",
    "{f} + w*({g})",
    "({f})*exp(-Abs((x - n))/t)",
    "Abs((x - n))*({f})",
]
JOINS_ON_A_RANGE = ["Max(c, {f})", "Abs({f})", "Abs({f} - c)", "Max(0, {f})", "c + {f}"]
HALF_LINES = [("0", "oo"), ("0", "oo"), ("0", "oo"), ("a", "oo")]
RANGES = [("a", "b"), ("a", "b"), ("0", "b"), ("0", "1"), ("-1", "1"), ("0", "100"), ("1", "b")]
MAX_PARAMETERS = 4


@dataclass(frozen=True)
class Composed:
    text: str
    support: tuple[str, str]

    @property
    def names(self):
        return sorted(set(re.findall(r"\b[abckmnpstw]\b", " ".join([self.text, *self.support]))))


def composed(rng: random.Random) -> Composed:
    parts, joins, support = rng.choice(
        [
            (FADING, JOINS, ("-oo", "oo")),
            (FADING + ON_HALF_LINE, JOINS, rng.choice(HALF_LINES)),
            (FADING + ON_HALF_LINE, JOINS, rng.choice(RANGES)),
            (ON_A_RANGE, JOINS + 2 * JOINS_ON_A_RANGE, rng.choice(RANGES)),
            (ON_A_RANGE, JOINS + 2 * JOINS_ON_A_RANGE, rng.choice(RANGES)),
        ]
    )
    made = Composed(rng.choice(joins).format(f=rng.choice(parts), g=rng.choice(parts)), support)
    most = rng.randint(1, MAX_PARAMETERS)
    spare = [name for name in made.names if name not in support]
    rng.shuffle(spare)
    while len(made.names) > most and spare:
        number = rng.choice(["(1)", "2", "3", "(1/2)", "(1/4)", "10", "(3/2)"])
        made = Composed(re.sub(rf"\b{spare.pop()}\b", number, made.text), support)
    return made if made.names else composed(rng)


def values(names, rng: random.Random):
    """Near 1, on one far scale, or each on its own; with zeros, ties and wrong signs."""
    scale = 10 ** rng.uniform(-6, 6) if rng.random() < 0.3 else 1
    decades = rng.choice([0.5, 1, 1, 2.5, 6])
    found = {}
    for name in names:
        size = 10 ** rng.uniform(-decades, decades)
        if name in "kp":
            size = 10 ** rng.uniform(-0.8, 1.3)
        elif name not in "cw":
            size *= scale
        negative = rng.random() < (0.35 if name in "mnabp" else 0.08)
        found[name] = _short(-size if negative else size)
        if rng.random() < 0.1:
            found[name] = rng.choice([0.0, 1.0, -1.0, 2.0, *found.values()])
    if "a" in found and "b" in found:
        found["a"], found["b"] = sorted([found["a"], found["b"]])
    return found


def _short(value):
    """Eight binary digits, which SymPy can take as exact exponents."""
    mantissa, exponent = math.frexp(value)
    return math.ldexp(round(mantissa * 256) / 256, exponent)
