"""What is not read, and what the message then says."""

import pytest
import sympy as sp
from references import cases

from derive import Error
from derive.formula import Ambiguity, read_formula


def refusal(source, **arguments):
    with pytest.raises(Error) as caught:
        read_formula(source, **arguments)
    return caught.value


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1/2x", ("1/(2x)", "1/2*x")),
        ("1/2 x", ("1/(2 x)", "1/2*x")),
        ("3/4(1-x^2)", ("3/(4(1-x^2))", "3/4*(1-x^2)")),
        ("1/1+x^2", ("1/(1+x^2)", "1/(1)+x^2")),
        (r"e^{-x^2/2\sigma}", (r"e^{-x^2/(2\sigma)}", r"e^{-x^2/2 \cdot \sigma}")),
        ("e^-x^2/2", ("e^(-x^2/2)", "e^(-x^2)/2")),
        ("e^x/2", ("e^(x/2)", "e^(x)/2")),
        ("e^2x", ("e^(2x)", "e^(2)*x")),
        ("e^-lambda*x", ("e^(-lambda*x)", "e^(-lambda)*x")),
        ("x^1/2", ("x^(1/2)", "x^(1)/2")),
        ("a x^a-1", ("a x^(a-1)", "a x^(a)-1")),
        ("$x^12$", ("$x^{12}$", "$x^{1} 2$")),
        ("sin x/2", ("sin(x/2)", "sin(x)/2")),
        ("ln x^2", ("ln(x^2)", "ln(x)^2")),
        ("ln x+1", ("ln (x+1)", "ln (x)+1")),
        ("√2x", ("√(2x)", "√(2)*x")),
        ("√1-x²", ("√(1-x²)", "√(1)-x²")),
        ("2e-x", ("2e^(-x)", "2e - x")),
        ("2e-3x", ("2e-3*x", "2e^(-3x)")),
        ("λe-λx", ("λe^(-λx)", "λe - λx")),
        ("xe-x", ("xe^(-x)", "xe - x")),
        ("3x2", ("3x^2", "3x_2")),
        ("(1-x)2", ("(1-x)^2", "(1-x)*2")),
        ("2½x", ("2 + ½x", "2*½x")),
        ("x exp(-ax)", ("x exp(-a*x)", "x exp(-a_x)")),
        ("m*xm^m/x", ("m*x*m^m/x", "m*x_m^m/x")),
        ("X^2(1-x)", ("x^2(1-x)", "X_1^2(1-x)")),
        ("1+cos2x", ("1+cos^2 x", "1+cos 2x")),
        ("1+acos x", ("1+arccos x", "1+a cos x")),
        ("ln 2 (1+x)", ("ln(2 (1+x))", "ln(2)*(1+x)")),
        ("lg x", ("log10 x", "log2 x")),
        ("sinc(x)", ("sympy.sinc(x)", "np.sinc(x)")),
    ],
)
def test_both_readings_are_shown_ready_to_paste(text, readings):
    error = refusal(text)
    assert isinstance(error, Ambiguity)
    assert (error.cause, error.readings) == ("ambiguous", readings)
    assert all(reading in str(error) for reading in readings)
    one, other = (
        read_formula(reading, variable="x", support=(0, 1)).expression for reading in readings
    )
    assert one != other


@pytest.mark.parametrize("case", [c for c in cases("typed").values() if c.get("ambiguous")])
def test_the_ambiguous_references(case):
    assert refusal(case["text"], support=case["support"]).cause == "ambiguous"


@pytest.mark.parametrize(
    ("text", "cause", "said"),
    [
        ("exp(-0,5*x)", "ambiguous", "exp(-0.5*x)"),
        ("1,000*x", "ambiguous", "1000*x"),
        ("gamma*x/gamma(a)", "ambiguous", "Gamma(a)"),
        ("beta*x/beta(a, 2)", "ambiguous", "B(a, b)"),
        ("a y^2", "ambiguous", "f(y) ="),
        ("exp(-x^2/t), t > 0", "ambiguous", "x, t"),
        ("I_0(1 + cos x)", "ambiguous", "Bessel"),
        ("theta[0]*x", "syntax", "theta_0"),
        ("x squared", "syntax", "'squared'"),
        ("x +* 2", "syntax", "column 4"),
        ("２ｘ）", "syntax", "column 3"),
        ("x²⁰ + (1", "syntax", "column 7"),
        ("x\n+ ?", "syntax", "line 2, column 3"),
        ("", "syntax", "Expected a formula"),
        ("x, 2x", "syntax", "second formula"),
        ("x^2 = 2x", "syntax", "Expected a formula"),
        ("exp(x, 2, 3)", "syntax", "takes 1"),
        ("dnorm(x, sd = 2)", "syntax", "'sd'"),
        (r"x \text{ unless } x > 1", "syntax", "'unless'"),
        ("\frac{1}{x}", "syntax", "raw string"),
        (r"\\frac{1}{x}", "syntax", "doubled"),
        (r"\lamda x", "syntax", r"Did you mean \lambda?"),
        ("__import__('os')", "syntax", "column 1"),
        ("epx(-x)", "unknown-function", "Did you mean exp?"),
        ("sqr(x)", "unknown-function", "Did you mean sqrt?"),
        ("sinn x", "unknown-function", "Did you mean sin?"),
        ("g(2x)", "unknown-function", "g*(...)"),
        ("lamda*exp(-lambda*x)", "parameter", "Did you mean lambda?"),
        ("f(t) = 2x", "parameter", "The variable is t"),
        ("f(e) = e(1-e)", "parameter", "constant"),
        ("x sqrt(-1)^2", "complex", "sqrt(-1)"),
        ("sqrt(x)^4, -1 < x < 1", "complex", "negative at"),
        ("exp(2 log(x)), -1 < x < 1", "complex", "negative at"),
        ("x/0", "diverges", "1/0"),
        ("x on [2, 1]", "empty-support", "swap"),
        (r"\int_0^1 x\,dx", "unsupported", "closed form"),
        ("x, x = 1, 3, 7", "unsupported", "from_pmf"),
    ],
)
def test_the_message_names_the_cause(text, cause, said):
    error = refusal(text)
    assert error.cause == cause
    assert said in str(error)


def test_a_condition_on_a_misspelt_name_is_not_ignored():
    assert "Did you mean sigma?" in str(refusal("exp(-x/sigma)", assume=["simga > 0"]))


@pytest.mark.parametrize("support", ["(0, 1)", (0, 1, 2), (0, None), 1, (0, float("nan"))])
def test_the_support_is_two_bounds(support):
    assert refusal("x", support=support).cause == "syntax"


@pytest.mark.parametrize(
    "text",
    [
        *("9^9^9^9", "1e999999999", "99999!", "((9!)!)!", "exp(exp(exp(exp(9))))", "(2x)^(10^9)"),
        *("2^(x+10^9)*2^(-x)", "exp(10^9*log(2))", "binomial(10^9, 10^8)", "x a^a where a = 10^9"),
        *("(" * 10_000 + "x" + ")" * 10_000, "x^" * 99 + "x", "sin " * 99 + "x", "|" * 999),
        *("9" * 5000, "10^3999*" * 99 + "x", "x" * 65, "x " * 100_001),
    ],
    ids=lambda text: text[:24],
)
def test_limits(text):
    assert refusal(text).cause == "limit"


def test_real_use_is_well_inside_the_limits():
    bars = "; ".join(f"{i % 7 + 1} for {i} <= x < {i + 1}" for i in range(500))
    formula = read_formula(bars)
    assert (formula.lower, formula.upper, len(formula.expression.args)) == (0, 500, 501)


x = sp.Symbol("x")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (sp.Function("f")(x), "unknown-function"),
        (sp.fresnels(x), "unknown-function"),
        (sp.Integral(x, x), "unsupported"),
        (sp.I * x, "complex"),
        (x + sp.Symbol("x", positive=True), "ambiguous"),
        (x * sp.Symbol("a); system('ls'"), "parameter"),
        (x * sp.Symbol("<b>"), "parameter"),
        (sp.Pow(9, 9**9, evaluate=False), "limit"),
        (x > 0, "syntax"),
        (abs, "syntax"),
        (None, "syntax"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_objects_that_are_no_formula(source, cause):
    assert refusal(source).cause == cause
