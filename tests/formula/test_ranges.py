"""The words around a formula: its variable, its range and its conditions."""

import pytest
import sympy as sp
from formulas import assert_same, expected

import derive
from derive.formula import read_condition, read_expression, read_formula
from derive.notation import symbol

a, b, x = map(symbol, "abx")


@pytest.mark.parametrize(
    "text",
    [
        "2x for 0<x<1",
        "2x 0<x<1",
        "2x on (0, 1)",
        "2x from 0 to 1",
        "2x for x between 0 and 1, zero otherwise",
        "f(x)=2x,0≤x≤1,0 otherwise",
        "f(x) = 2x if x>0 and x<1 and 0 elsewhere",
        "f(x) = 2x for 1>x>0 0 otherwise",
        "f(x) = 2x, 0<x<1\n0, otherwise",
        "f(x) = 2x (0<x<1), 0 (otherwise)",
        "f(x) = { 2x, 0<x<1; 0, otherwise }",
        "f(x) = 0 for x<0 or x>1; f(x) = 2x otherwise",
        "f(x)=2x（0≦x≦1のとき）、0（その他）",
        "y = 2x, x ∈ ]0,1[",
        "2x, |x - 1/2| < 1/2",
        "2x I(0<x<1)",
        "2x [0<x<1]",
        "2x·1_[0,1](x)",
        "2*x * (x > 0) * (x < 1)",
        "2 x UnitStep[x] UnitStep[1 - x]",
        "Piecewise[{{2 x, 0 < x < 1}}, 0]",
        "np.where((x < 0) | (x > 1), 0, 2*x)",
        "ifelse(x >= 0 & x <= 1, 2*x, 0)",
        "(x > 0 && x < 1) ? 2*x : 0.0",
        "lambda x: 2*x if 0 < x < 1 else 0",
        r"$f(x) = 2x$ for $0<x<1$, and $0$ otherwise",
        r"\[ f(x) = 2x \quad (0 \le x \le 1). \]",
        r"2x\,\mathbf{1}_{\{0 < x < 1\}}",
        r"2x\chi_{[0,1]}(x)",
        r"2x\,\mathbb{1}_{[0,1]}",
        r"2x\,\mathbbm{1}_{[0,1]}",
        r"f(x) = \begin{cases} 2x & \text{if $0<x<1$,} \\ 0 & \text{otherwise.} \end{cases}",
        r"\left\{\begin{array}{ll} 2x & \mbox{if } 0<x\le 1 \\ 0 & \mbox{else}\end{array}\right.",
        r"{\begin{cases}2x&{\text{for }}0<x\leq 1,\\[8pt]0&x<0\ {\text{ or }}\ x>1.\end{cases}}",
    ],
)
def test_ways_to_state_a_range(text):
    formula = read_formula(text)
    assert (formula.expression, formula.lower, formula.upper) == (2 * x, 0, 1)
    assert formula.support_stated


def test_pieces_keep_their_ranges_and_span_the_support():
    formula = read_formula("f(x) = x, 0<x<1; c, 2<x<3; 0 otherwise; c > 0")
    assert (formula.lower, formula.upper, formula.conditions) == (0, 3, (symbol("c") > 0,))
    assert [formula.expression.subs(x, at) for at in (0.5, 1.5, 2.5)] == [0.5, 0, symbol("c")]


def test_pieces_with_named_ends_must_be_in_order():
    formula = read_formula("x - a for a < x < c, b - x for c < x < b")
    assert (formula.lower, formula.upper) == (a, b)
    assert set(formula.conditions) == {a <= symbol("c"), symbol("c") <= b}


def test_pieces_may_be_told_apart_by_a_parameter():
    formula = read_formula("x for x > 0, a > 1; x^2 for x > 0, a <= 1")
    assert [formula.expression.subs({x: 3, a: value}) for value in (2, 0)] == [3, 9]
    assert formula.conditions == ()


def test_a_range_with_a_hole_stays_in_the_formula():
    formula = read_formula("1/x^2, |x| > 1")
    assert [formula.expression.subs(x, at) for at in (-2, 0.5)] == [sp.Rational(1, 4), 0]


def test_the_support_is_the_overlap_of_what_is_said():
    formula = read_formula("e^-x, x > 0", support=(-5, 3), assume="x < 2")
    assert (formula.lower, formula.upper) == (0, 2)


def test_without_a_range_it_is_the_whole_line():
    formula = read_formula("exp(-x^2/s), s > 0")
    assert (formula.lower, formula.upper, formula.support_stated) == (-sp.oo, sp.oo, False)


@pytest.mark.parametrize(
    ("text", "lower", "upper"),
    [
        ("p(1-p)^(k-1), k > 0", "1", "oo"),
        ("k/6 for k = 1, 2, 3", "1", "3"),
        ("C(n,k) p^k, k = 0..n", "0", "n"),
        (r"{n \choose k}, k \in \{0,1,\dots,n\}", "0", "n"),
        (r"P(X=k) = \frac{\lambda^k}{k!}, k=0,1,2,\dots, \lambda>0", "0", "oo"),
    ],
)
def test_ranges_of_whole_numbers(text, lower, upper):
    formula = read_formula(text, discrete=True)
    assert formula.variable.name == "k"
    assert (formula.lower, formula.upper) == (expected(lower), expected(upper))
    assert not formula.expression.has(sp.Piecewise)


@pytest.mark.parametrize(
    ("text", "support", "name"),
    [
        ("f(y; x) = x e^(-x y)", None, "y"),
        ("p^a (1-p)^b, 0 < p < 1", None, "p"),
        ("λ e^(-λt), λ > 0", None, "t"),
        ("θ x^(θ-1), 0 < θ < 1", None, "x"),
        ("z^2", (0, 1), "z"),
        ("r t theta", (0, 1), "t"),
        ("r sin θ", (0, 1), "r"),
        ("1/theta", (0, "theta"), "x"),
        ("1", (0, 1), "x"),
    ],
)
def test_the_variable(text, support, name):
    assert read_formula(text, support=support).variable.name == name


@pytest.mark.parametrize(
    ("text", "relations"),
    [
        ("0 < a < 1", {a > 0, a < 1}),
        ("a, b > 0", {a > 0, b > 0}),
        ("Ne(a, 0) and b ≥ a", {sp.Ne(a, 0), b >= a}),
        (r"a \in (0, \infty)", {a > 0}),
        ("a == 2", {sp.Eq(a, 2)}),
        ("a < 0 or a > 1", {(a < 0) | (a > 1)}),
    ],
)
def test_conditions(text, relations):
    def canonical(found):
        return {getattr(relation, "canonical", relation) for relation in found}

    assert canonical(read_condition(text)) == canonical(relations)


def test_one_string_is_one_condition():
    assert read_formula("x^rate", assume="rate > 0").conditions == (symbol("rate") > 0,)


@pytest.mark.parametrize(
    ("given", "value"),
    [(0.1, sp.Rational(1, 10)), (-float("inf"), -sp.oo), ("−∞", -sp.oo), (sp.Float(2.5), "5/2")],
)
def test_numbers_are_exact(given, value):
    assert read_expression(given) == sp.S(value)


def test_sympy_symbols_keep_their_assumptions():
    own, rate = sp.Symbol("x", positive=True), sp.Symbol(r"\lambda", positive=True)
    formula = read_formula(0.5 * sp.exp(-rate * own))
    assert_same(formula.expression, expected("exp(-lambda*x)/2"))
    assert (formula.lower, formula.conditions) == (0, (symbol("lambda") > 0,))
    assert formula.originals == {x: own, symbol("lambda"): rate}
    assert read_formula(sp.exp(-(own**2)), support=(-1, 1)).lower == -1


def test_an_unknown_constant_needs_no_value():
    assert derive.from_pdf("c x^2 on (0, 2)").sampler().cdf(1) == pytest.approx(1 / 8, rel=1e-12)
