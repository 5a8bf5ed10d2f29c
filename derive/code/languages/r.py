"""R, as the usual d, p, q and r functions."""

import sympy as sp
from sympy.printing.rcode import reserved_words

from derive.code.languages.arrays import Arrays
from derive.code.languages.base import DELICATE, ELEMENTARY, calls
from derive.code.listing import Routine, local

_WHERE = """# ifelse, with the test recycled like the other arguments.
{0} <- function(test, yes, no) ifelse(rep_len(test, length(test + yes + no)), yes, no)

# runif has 32 random bits, too few for the tails.
{1} <- function(n) (floor(2^21 * stats::runif(n)) + stats::runif(n)) / 2^21"""

_D = """d{name} <- function({x}{parameters}, log = FALSE) {{
  {value} <- suppressWarnings(.{name}_logpdf({x}{parameters}))
  if (log) {value} else exp({value})
}}"""

_P = """p{name} <- function({q}{parameters}, lower.tail = TRUE, log.p = FALSE) {{
  {tail} <- if (lower.tail) .{name}_cdf else .{name}_sf
  {other} <- if (lower.tail) .{name}_sf else .{name}_cdf
  {value} <- suppressWarnings({tail}({q}{parameters}))
  if (!log.p) return({value})
  suppressWarnings(ifelse({value} < 0.5, log({value}), log1p(-{other}({q}{parameters}))))
}}"""

_P_BY_BISECTION = """# Inverts the quantile function, by bisection on the log odds.
p{name} <- function({q}{parameters}, lower.tail = TRUE, log.p = FALSE) {{
  {odds} <- 0
  for ({step} in 2^(9:-54)) {{
    {value} <- suppressWarnings(
      .{name}_quantile(stats::plogis({odds}), stats::plogis(-{odds}){parameters})
    )
    {odds} <- {odds} + ifelse({value} <= {q}, {step}, -{step})
  }}
  {odds} <- ifelse(abs({odds}) > 700, {odds} * Inf, {odds})
  stats::plogis({odds}, lower.tail = lower.tail, log.p = log.p)
}}"""

_Q = """q{name} <- function({p}{parameters}, lower.tail = TRUE, log.p = FALSE) {{
  {tail} <- if (log.p) exp({p}) else {p}
  {other} <- if (log.p) -expm1({p}) else 1 - {p}
  suppressWarnings(
    if (lower.tail) .{name}_quantile({tail}, {other}{parameters})
    else .{name}_quantile({other}, {tail}{parameters})
  )
}}"""

_R = """r{name} <- function({n}{parameters}) {{
  if (length({n}) > 1) {n} <- length({n})
"""
_DRAWS = {
    "single": "  suppressWarnings(.{name}_transform({uniforms}{recycled}))\n}}",
    "point": "  suppressWarnings(.{name}_transform({uniforms}{recycled}))\n}}",
    "pair": """  {pairs} <- ({n} + 1) %/% 2
  {value} <- .{name}_transform(.{name}_uniform({pairs}), .{name}_uniform({pairs}))
  suppressWarnings(.{name}_rescale(t({value})[seq_len({n})]{recycled}))
}}""",
}

_RELIED_ON = {"drop", "paste", "pi", "pmax", "pmin", "print", "rep", "rep_len", "repeat", "return"}


class R(Arrays):
    title = "R"
    usage = "R, with no packages. source() it."
    dtypes = ("float64",)
    functions = {
        **calls(f"{ELEMENTARY} {DELICATE} abs sign gamma", "$({0})"),
        **calls("atan2 beta", "$({0}, {1})"),
        **calls("min max", "p$({0}, {1})"),
        **{f"bessel{kind}": f"bessel{kind.upper()}({{1}}, {{0}})" for kind in "ijk"},
        "pow": "{0:atom}^{1:atom}",
        "ceil": "ceiling({0})",
        "loggamma": "lgamma({0})",
        "betaln": "lbeta({0}, {1})",
        "ndtr": "stats::pnorm({0})",
        "ndtri": "stats::qnorm({0})",
        "gammainc": "stats::pgamma({1}, {0})",
        "gammaincc": "stats::pgamma({1}, {0}, lower.tail = FALSE)",
        "gammaincinv": "stats::qgamma({1}, {0})",
        "rough_gammainccinv": "stats::qgamma({1}, {0}, lower.tail = FALSE)",
        "betainc": "stats::pbeta({2}, {0}, {1})",
        "betaincc": "stats::pbeta({2}, {0}, {1}, lower.tail = FALSE)",
        "rough_betaincinv": "stats::qbeta({2}, {0}, {1})",
        "rough_betainccinv": "stats::qbeta({2}, {0}, {1}, lower.tail = FALSE)",
    }
    constants = {"inf": "Inf", "nan": "NaN", "pi": "pi"}
    keywords = f"{' '.join(reserved_words)} in log pi"
    indent = "  "
    has_densities = True
    search = """{name}_edges <- c(
{edges}
)
{name}_rows <- matrix(ncol = {width}, byrow = TRUE, c(
{rows}
))
{name} <- function(key) {{
  index <- findInterval(key, {name}_edges, left.open = TRUE) + 1
"""
    pick = "  {name}_rows[index]\n}}"
    horner = """  row <- {name}_rows[index, , drop = FALSE]
  t <- row[, 2] * log(key / row[, 1])
  total <- row[, 3]
  for (j in 4:{width}) total <- total * t + row[, j]
  total
}}"""

    def global_name(self, name: str) -> str:
        return f".{self.listing.name}_{name}"

    @classmethod
    def allows_name(cls, name: str) -> bool:
        return not any(letter + name in _RELIED_ON for letter in "dpqr")

    def literal(self, value: float) -> str:
        return super().literal(value).removesuffix(".0")

    def opening(self, body: str) -> str:
        return _WHERE.format(self.global_name("where"), self.global_name("uniform"))

    def routine(self, routine: Routine) -> str:
        if routine.name in ("ppf", "isf"):
            return ""
        listed = ", ".join(self.enter(routine.arguments))
        *steps, (_, result) = self.assignments(routine.body)
        body = [f"{name} <- {value}" for name, value in steps] + [result]
        head = f"{self.global_name(routine.name)} <- function({listed}) {{"
        lines = [head, *(self.wrapped(self.indent + line) for line in body), "}"]
        return self.commented(routine.comment, "\n".join(lines))

    def where(self, test: sp.Basic, yes: str, no: str) -> str:
        return f"{self.global_name('where')}({self._print(test)}, {yes}, {no})"

    def closing(self) -> str:
        listing = self.listing
        parameters = self.enter(listing.parameters)
        words = ["x", "q", "p", "n", "value", "tail", "other", "odds", "step", "pairs"]
        fields = {word: self.spell(local(word)) for word in words}
        fields |= {
            "name": listing.name,
            "parameters": "".join(f", {name}" for name in parameters),
            "recycled": "".join(f", rep_len({name}, {fields['n']})" for name in parameters),
            "uniforms": ", ".join([f".{listing.name}_uniform({fields['n']})"] * listing.uniforms),
        }
        templates = [_D] * bool(listing.part("logpdf"))
        if listing.drawing != "point":
            templates += [_P if listing.part("cdf") else _P_BY_BISECTION, _Q]
        templates.append(_R + _DRAWS[listing.drawing])
        return self.gap.join(template.format(**fields) for template in templates)

    def _print_Tuple(self, results: sp.Tuple) -> str:
        return f"cbind({self.stringify(results, ', ')})"
