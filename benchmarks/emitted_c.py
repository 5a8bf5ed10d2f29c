"""Time emitted C beside the textbook formula in C, and show what the extra time buys.

    python benchmarks/emitted_c.py

Both are compiled with `cc -O2`, and called on the same random uniforms with the parameters as
arguments. Errors are relative in x or in tail probability, down to a lower tail of 1e-15.
"""

import ctypes
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import derive

DRAWS, ROUNDS = 100_000, 40
TAILS = np.geomspace(1e-15, 0.5, 200)

# name: (density, support, values in alphabetical order, the textbook's quantile)
CASES = {
    "exponential": ("exp(-k*x)", (0, "oo"), {"k": 2}, "-log(1 - u) / k"),
    "weibull": ("x^(k - 1)*exp(-x^k)", (0, "oo"), {"k": 1.5}, "pow(-log(1 - u), 1 / k)"),
    "logistic": ("sech(x/(2*s))^2", ("-oo", "oo"), {"s": 2}, "s * log(u / (1 - u))"),
    "cauchy": ("1/(s^2 + x^2)", ("-oo", "oo"), {"s": 2}, "s * tan(M_PI * (u - 0.5))"),
    "pareto": ("x^(-a - 1)", (1, "oo"), {"a": 2.5}, "pow(1 - u, -1 / a)"),
    "kumaraswamy": (
        "x^(a - 1)*(1 - x^a)^(b - 1)",
        (0, 1),
        {"a": 2.25, "b": 3.5},
        "pow(1 - pow(1 - u, 1 / b), 1 / a)",
    ),
    "henyey_greenstein": (
        "(1 + g^2 - 2*g*x)^(-3/2)",
        (-1, 1),
        {"g": 1e-6},
        "(1 + g * g - pow((1 - g * g) / (1 - g + 2 * g * u), 2)) / (2 * g)",
    ),
    "ggx": (
        "cos(x)*sin(x)/((a^2 - 1)*cos(x)^2 + 1)^2",
        (0, "pi/2"),
        {"a": 0.01},
        "acos(sqrt((1 - u) / (1 + (a * a - 1) * u)))",
    ),
}

LOOP = """
void {name}(const double *in, double *out, long count, {declared}) {{
    for (long i = 0; i < count; i++) {{ const double u = in[i]; out[i] = {formula}; }}
}}
"""


def compiled(source, textbook, values, folder):
    """The emitted and the textbook sampler, as functions of an array of uniforms."""
    declared = ", ".join(f"double {name}" for name in values)
    formulas = {"emitted": f"dist_sample(u, {', '.join(values)})", "textbook": textbook}
    loops = (LOOP.format(name=n, declared=declared, formula=f) for n, f in formulas.items())
    (folder / "dist.c").write_text(source + "".join(loops))
    flags = ["-O2", "-shared", "-fPIC", "-fno-semantic-interposition"]
    subprocess.run(["cc", *flags, "dist.c", "-o", "dist.so", "-lm"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "dist.so"))

    def wrapped(name):
        def call(u):
            x, arguments = np.empty_like(u), map(ctypes.c_double, values.values())
            library[name](u.ctypes, x.ctypes, ctypes.c_long(u.size), *arguments)
            return x

        return call

    return [wrapped(name) for name in formulas]


def nanoseconds(functions, u):
    best = np.full(len(functions), np.inf)
    for _ in range(ROUNDS):
        for index, function in enumerate(functions):
            start = time.thread_time()
            function(u)
            best[index] = min(best[index], time.thread_time() - start)
    return best / u.size * 1e9


def main():
    u, ratios = np.random.default_rng(0).random(DRAWS), []
    print(f"{'':18}{'ns a draw':>18}{'':7}{'error':>18}")
    print(f"{'':18}{'emitted':>9}{'textbook':>9}{'ratio':>7}{'emitted':>9}{'textbook':>9}")
    for name, (pdf, support, values, textbook) in CASES.items():
        d = derive.from_pdf(pdf, support)
        sampler = d.sampler(values)
        true = sampler.ppf(TAILS)
        scale = np.maximum(abs(true), TAILS / sampler.pdf(true))
        with tempfile.TemporaryDirectory() as folder:
            functions = compiled(d.code("c"), textbook, values, Path(folder))
            ours, theirs = nanoseconds(functions, u)
            errors = "".join(f"{np.max(abs(f(TAILS) - true) / scale):9.0e}" for f in functions)
        ratios.append(ours / theirs)
        print(f"{name:18}{ours:9.1f}{theirs:9.1f}{ratios[-1]:7.2f}{errors}")
    print(f"geometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.2f}")


if __name__ == "__main__":
    main()
