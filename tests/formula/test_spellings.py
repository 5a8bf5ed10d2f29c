"""One formula, however it is spelled. The inputs and their meanings are model-labelled."""

import pytest
from formulas import assert_same, expected
from references import cases

from derive.formula import canonical_name, read_expression, read_formula

TYPED = [
    ("1/θ e^(-x/θ)", "exp(-x/theta)/theta"),
    ("1/2 e^-|x|", "exp(-Abs(x))/2"),
    ("1/√(2π) e^(-x²/2)", "exp(-x**2/2)/sqrt(2*pi)"),
    ("3/8 x^2", "3*x**2/8"),
    ("x^3/4", "x**3/4"),
    ("e^-x^2", "exp(-x**2)"),
    ("e^-x/(1+e^-x)^2", "exp(-x)/(1 + exp(-x))**2"),
    ("x^2e^-x", "x**2*exp(-x)"),
    ("x^a(1-x)^b", "x**a*(1 - x)**b"),
    ("x^n e^-x/n!", "x**n*exp(-x)/factorial(n)"),
    ("2^-x ln 2", "log(2)/2**x"),
    ("x^2^3", "x**8"),
    ("-x^2+1", "1 - x**2"),
    ("x/2/3", "x/6"),
    ("2sinxcosx", "2*sin(x)*cos(x)"),
    ("sin^2 2x", "sin(2*x)**2"),
    ("sin pi x", "sin(pi*x)"),
    ("sin^-1(x/2)", "asin(x/2)"),
    ("ln x / x^2", "log(x)/x**2"),
    ("(ln x-μ)^2", "(log(x) - mu)**2"),
    ("log_10(x) + log₂ x", "log(x)/log(10) + log(x)/log(2)"),
    ("||x|-1|", "Abs(Abs(x) - 1)"),
    ("|x-1|+2|x+1|", "Abs(x - 1) + 2*Abs(x + 1)"),
    ("(1-|x|)_+", "Max(0, 1 - Abs(x))"),
    ("x mod 1", "Mod(x, 1)"),
    ("∛(x-2)", "-(2 - x)**(1/3)"),
    ("x^(a-1)/B(a,b) + Γ(a,x)", "x**(a - 1)/beta(a, b) + uppergamma(a, x)"),
    ("(x/24)^1.87654321", "exp(1.87654321*(log(x) - 3*log(2) - log(3)))"),
]
NAMES = [
    ("a exp(-ax)", "a*exp(-a*x)"),
    ("ke^(-kx)", "k*exp(-k*x)"),
    ("λ²xe^(−λx)", "lambda**2*x*exp(-lambda*x)"),
    ("abx^(a-1)(1-x^a)^(b-1)", "a*b*x**(a - 1)*(1 - x**a)**(b - 1)"),
    ("abx^{a-1}", "a*b*x**(a - 1)"),
    ("f(x) = cx^2", "c*x**2"),
    ("f(x) = kx(1-x)", "k*x*(1 - x)"),
    ("N0e^(-x)/ln2", "N0*exp(-x)/log(2)"),
    ("k1(1-x)", "k1*(1 - x)"),
    ("lambda_ * np.exp(-lambda_ * x)", "lambda*exp(-lambda*x)"),
    ("2pix", "2*pi*x"),
    ("rate^2 t exp(-rate t)", "rate**2*t*exp(-rate*t)"),
    ("rate e^(-rate x)", "rate*exp(-rate*x)"),
    ("x^{a-1} e^{-rate x}", "x**(a - 1)*exp(-rate*x)"),
    ("alpha*xm^alpha/x^(alpha+1)", "alpha*xm**alpha/x**(alpha + 1)"),
    ("I0*exp(-x/x0) + x1 + x2", "I0*exp(-x/x0) + x1 + x2"),
    ("N*I*S*exp(-x/E)", "N*I*S*exp(-x/E)"),
    ("E^(-x)*E^a", "exp(-x)*E**a"),
    ("γ(1+x)^(-γ-1)", "gamma*(1 + x)**(-gamma - 1)"),
    ("x/(max-min)", "x/(max - min)"),
]
KEYBOARDS = [
    ("xe⁻ˣ²", "x*exp(-x**2)"),
    ("1.5×10⁻³ x", "0.0015*x"),
    ("1÷(1+x²)", "1/(1 + x**2)"),
    ("ｅ＾（－ｘ）", "exp(-x)"),
    ("０。５・ｘ", "x/2"),
    ("µ e^(–µx)", "mu*exp(-mu*x)"),
    ("\ufeff“2\u00a0x\u200b”\r\n", "2*x"),
    ("Exp(-x)", "exp(-x)"),
    ("⌊x⌋+¾", "floor(x) + 3/4"),
]
CODE = [
    ("lambda x: np.exp(-x**2/2)", "exp(-x**2/2)"),
    ("def pdf(x): return math.exp(-1_000*x)", "exp(-1000*x)"),
    ("scipy.special.gamma(a)**-1 * np.e**(-x)", "exp(-x)/gamma(a)"),
    ("np.maximum(0, 1 - np.abs(x))", "Max(0, 1 - Abs(x))"),
    ("stats.norm.pdf(x, loc=1, scale=2)", "exp(-(x - 1)**2/8)/sqrt(8*pi)"),
    ("np.sinc(x)", "sin(pi*x)/(pi*x)"),
    ("np.log1p(x) + np.expm1(x)", "log(1 + x) + exp(x) - 1"),
    ("f <- function(x, k = 2) { exp(k*cos(x))/besselI(k, 0) }", "exp(k*cos(x))/besseli(0, k)"),
    ("pnorm(x)", "(1 + erf(x/sqrt(2)))/2"),
    ("choose(n, x) * exp(lgamma(x))", "binomial(n, x)*gamma(x)"),
    ("return exp(-0.5*x*x)*M_SQRT1_2/sqrt(M_PI);", "exp(-x**2/2)/sqrt(2*pi)"),
    ("0.5f*expf(-fabsf(x))", "exp(-Abs(x))/2"),
    ("std::pow(x, 2) / 2.", "x**2/2"),
    ("x < 1 ? x : 2 - x", "Piecewise((x, x < 1), (2 - x, True))"),
    ("x if x < 1 else 2 - x", "Piecewise((x, x < 1), (2 - x, True))"),
    ("If[x < 1, x, 2 - x]", "Piecewise((x, x < 1), (2 - x, True))"),
    ("x.^2.*exp(-x./2)", "x**2*exp(-x/2)"),
    ("1/2 x E^-Abs[x]/Sqrt[2 Pi]", "x*exp(-Abs(x))/(2*sqrt(2*pi))"),
    (r"f[x_] := Log[2, 1 + x] BesselK[0, \[Lambda] x]", "log(1 + x, 2)*besselk(0, lambda*x)"),
    ("ArcTan[1, x]", "atan(x)"),
    ("=EXP(-x)*POWER(x, 2)/PI()", "x**2*exp(-x)/pi"),
    ("(e-x)/(e-1)", "(exp(1) - x)/(exp(1) - 1)"),
    ("HermiteH[3, x] + legendre(2, x)", "8*x**3 - 12*x + (3*x**2 - 1)/2"),
    ("assoc_laguerre(2, 1, x)*chebyshevt(2, x)", "(x**2/2 - 3*x + 3)*(2*x**2 - 1)"),
]
LATEX = [
    (r"{\displaystyle {1 \over \pi }\left[{\gamma  \over x^{2}}\right],}", "gamma/(pi*x**2)"),
    (r"{\frac {1}{4s}}\operatorname {sech} ^{2}\left({\frac {x}{s}}\right)", "sech(x/s)**2/(4*s)"),
    (r"\frac{x^{\alpha -1}}{\mathrm {B} (\alpha ,b )}\!", "x**(alpha - 1)/beta(alpha, b)"),
    (r"\frac{e^{\kappa\cos x}}{I_{0}(\kappa)}", "exp(kappa*cos(x))/besseli(0, kappa)"),
    (r"K_{p-1/2}(\sqrt{ab}\,x)", "besselk(p - 1/2, sqrt(a*b)*x)"),
    (r"2\phi(x)\Phi(\alpha x)", "exp(-x**2/2)*(1 + erf(alpha*x/sqrt(2)))/sqrt(2*pi)"),
    (
        r"\begin{equation} p(v) = e^{-\frac{mv^2}{k_BT}} \label{a} \end{equation}",
        "exp(-m*v**2/(k_B*T))",
    ),
    (r"e^{-\beta(x-\mu)}", "exp(-beta*(x - mu))"),
    (r"\frac{1}{s(1+x)}", "1/(s*(1 + x))"),
    (r"\frac34(1-x^2)\sqrt2", "3*sqrt(2)*(1 - x**2)/4"),
    (r"\frac{1}{n!}x^ne^{-x}", "x**n*exp(-x)/factorial(n)"),
    (r"\lambda_1e^{-\lambda_{1}x}", "lambda_1*exp(-lambda_1*x)"),
    (r"\sigma^2_x \hat\mu x_{\mathrm{min}} x", "sigma_x**2*mu_hat*x_min*x"),
    (r"\mathrm{rate}\,{\rm e}^{-\mathrm{rate}\,x}", "rate*exp(-rate*x)"),
    (r"\exp\big(-\lvert x\rvert^\beta\big)", "exp(-Abs(x)**beta)"),
    (r"\cos^2\theta\sin 2\theta \log\theta^2", "cos(theta)**2*sin(2*theta)*log(theta**2)"),
    (r"\max\{0, 1-|x|\} + 0{,}5", "Max(0, 1 - Abs(x)) + 1/2"),
    (r"{}_2F_1(a,b;c;-x)", "hyper((a, b), (c,), -x)"),
    (r"\frac{dN}{dE} \propto E^{-\gamma}", "E**(-gamma)"),
    (r"|\psi(x)|^2 = \sin^2\frac{\pi x}{L}", "sin(pi*x/L)**2"),
    (r"e^{-z} \text{ where } z = \frac{x-\mu}{s}, s = 2", "exp(-(x - mu)/2)"),
]
REFERENCES = [
    (case["text"], case["same_as"]) for case in cases("typed").values() if "same_as" in case
]


@pytest.mark.parametrize(("text", "meaning"), TYPED + NAMES + KEYBOARDS + CODE + LATEX + REFERENCES)
def test_it_is_read_as_meant(text, meaning):
    assert_same(read_formula(text, support=(0, 1)).expression, expected(meaning))


@pytest.mark.parametrize("suite", ["named", "hard", "discrete", "joint"])
def test_sympy_syntax_is_read_as_sympy_reads_it(suite):
    for case in cases(suite).values():
        text = case.get("pdf", case.get("pmf"))
        found, wanted = read_expression(text), expected(text)
        if found != wanted:
            assert_same(found, wanted)


@pytest.mark.parametrize(
    ("spellings", "name"),
    [(["λ", r"\lambda", "𝜆", "lambda"], "lambda"), (["x₀", "x_{0}", "$x_0$"], "x_0")],
)
def test_spellings_of_a_name_are_one_name(spellings, name):
    assert {canonical_name(spelling) for spelling in spellings} == {name}
