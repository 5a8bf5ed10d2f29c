"""Expected formulas, written in SymPy's own syntax and read by SymPy's own parser."""

import re

import sympy as sp

from derive.notation import symbol


def expected(text):
    text = re.sub(r"\blambda\b", "lambda_", text)
    names = set(re.findall(r"\b[A-Za-z]\w*\b(?!\()", text)) - {"pi", "oo", "True"}
    symbols = {name: symbol(name.removesuffix("_")) for name in names}
    return sp.sympify(text, locals=symbols, rational=True)


def assert_same(found, wanted):
    """Equal in the names that they hold, and in value at three points."""
    assert found.free_symbols <= wanted.free_symbols
    names = sorted(wanted.free_symbols, key=str)
    for start in (13, 57, 140):
        point = {name: sp.Rational(start + 11 * i, 101) for i, name in enumerate(names)}
        one, other = (side.subs(point).evalf(30) for side in (found, wanted))
        assert one == other or abs(one - other) <= 1e-20 * abs(other), (found, wanted)
