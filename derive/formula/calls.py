"""What a name stands for where it is: a parameter, a function being called, or an indicator."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp

from derive.arithmetic import special
from derive.errors import Error
from derive.formula import building, functions, ranges
from derive.formula.ambiguity import OpenEnd
from derive.formula.functions import ANY, SUBSCRIPTED, Builder, is_elementary, is_function
from derive.formula.layout import INDICATORS
from derive.formula.source import Space, Token, closing, within
from derive.formula.spellings import CONSTANTS, GREEK, RELATIONS
from derive.formula.statements import SUBJECT
from derive.notation import inverse_of, symbol

if TYPE_CHECKING:
    from derive.formula.grammar import Parser

_OPENINGS = ("(", "[", "{", "\\{")
_FUNCTION_LETTERS = frozenset({"f", "g", "F", "G", "H", "Theta", "delta"})
_FUNCTION_LETTERS_IN_NOTES = frozenset({"g", "H", "P", "S"})
_ALWAYS_FUNCTIONS = frozenset({"f", "F", "G", "Q"})
_KEYWORD_PLACES = {
    "x": 0,
    "q": 0,
    "p": 0,
    "mean": 1,
    "loc": 1,
    "base": 1,
    "nu": 1,
    "sd": 2,
    "scale": 2,
}
# Letters that name a function only with this many arguments.
_LETTERS = {("B", 2): "beta", ("C", 2): "binomial", ("W", 1): "lambertw"}
_GAMMA_LETTERS = {"P": "gammainc", "Q": "gammaincc"}


class Given(sp.Expr):
    """What follows the bar or the semicolon in F(x | a, b), as the last argument of the call."""

    is_commutative = True


def plain_name(parser: Parser) -> sp.Basic:
    token = parser.take()
    if token.text in CONSTANTS:
        return CONSTANTS[token.text]
    if is_elementary(token.text) or "|" in token.text or "." in token.text:
        raise parser.fail(f"'{token.text}' needs an argument in brackets", token=token)
    name = token.text
    while parser.accept("'"):
        name += "_prime"
    return symbol(name)


def named(parser: Parser) -> sp.Basic:
    token, following = parser.peek(), parser.peek(1)
    name = token.text
    if name in CONSTANTS:
        return plain_name(parser)
    if parser.notes and _is_differential(parser):
        raise parser.fail("A differential outside an integral", cause="unsupported")
    if name in SUBSCRIPTED and following.sign == "_":
        return _subscripted(parser)
    if is_elementary(name):
        return _known(parser, name)
    opening = argument_list(parser.tokens, parser.place)
    if opening is None:
        return plain_name(parser)
    count = 1 + sum(parser.tokens[i].sign == "," for i in within(parser.tokens, opening + 1))
    if known := _known_name(parser, opening, count):
        return _known(parser, known)
    if not _is_unknown_function(parser, opening, count):
        return plain_name(parser)
    if parser.notes:
        return _unknown(parser)
    close = functions.nearest_function(name) if name[1:] else None
    advice = f"Did you mean {close}?" if close else "Write out its formula."
    advice += f" For a product, write {parser.source.written(token)}*(...)."
    raise parser.fail(f"Unknown function '{name}'", advice, cause="unknown-function")


def _is_differential(parser: Parser) -> bool:
    token, following = parser.peek(), parser.peek(1)
    glued = following.is_name and not following.space and not is_elementary(following.text)
    if parser.source.written(token) in ("∂", r"\partial"):
        return True
    return token.text == "d" and symbol("d") not in parser.declared and glued


def argument_list(tokens: list[Token], name_place: int) -> int | None:
    """The place of the bracket after a name, and after its primes or its ^{-1}."""
    is_named, place = _is_named_function(tokens[name_place].text), name_place + 1
    while tokens[place].sign == "'":
        place += 1
    ahead = [token.text for token in tokens[place : place + 5]]
    if ahead in (["^", "{", "-", "1", "}"], ["^", "(", "-", "1", ")"]):
        place += 5
    elif ahead[:3] == ["^", "-", "1"]:
        place += 3
    elif is_named and ahead[0] == "^":
        place = min(
            (closing(tokens, place + 1) if ahead[1] == "{" else place + 1) + 1, len(tokens) - 1
        )
    return place if tokens[place].sign in (_OPENINGS if is_named else ("(", "[")) else None


def _is_named_function(name: str) -> bool:
    return is_function(name) and (name not in GREEK or name in ("Gamma", "Phi"))


def _known_name(parser: Parser, opening: int, count: int) -> str | None:
    """The name in our table of the function called here, unless the name is a parameter."""
    token, bracket = parser.peek(), parser.tokens[opening]
    name, is_bare = token.text, token.text in parser.bare
    if name in parser.functions:
        return None
    if name in ("beta", "gamma"):
        return _beta_or_gamma(parser, bracket, count)
    if name == "phi" and "Phi" in parser.called and not is_bare:
        return "dnorm"
    if name in _GAMMA_LETTERS and count == 2 and not _holds(parser, opening, *RELATIONS):
        return _GAMMA_LETTERS[name]
    if name == "sinc" and not _printed_by_sympy(parser):
        raise parser.source.ambiguity(token.start, token.end, "sympy.sinc", "np.sinc")
    if is_bare and (name in GREEK or name[-1].isdigit() or name[2:] == ""):
        return None
    if name in ("psi", "Psi") and parser.source.written(token) != "psi":
        return None
    return name if is_function(name) else _LETTERS.get((name, count))


def _printed_by_sympy(parser: Parser) -> bool:
    return "**" in parser.source.text or "operatorname{sinc}{" in parser.source.text


def _beta_or_gamma(parser: Parser, bracket: Token, count: int) -> str | None:
    """Spelled out, these are functions when called. As letters, γ and β are mostly parameters."""
    token = parser.peek()
    name, written = token.text, parser.source.written(token)
    is_letter, is_bare = written != name, name in parser.bare
    if is_letter and count == 2:
        return "lowergamma" if name == "gamma" else name
    if (
        is_letter
        and (is_bare or name == "beta")
        or bracket.sign == "["
        or parser.peek(1).sign == "^"
    ):
        return None
    if not (is_bare or is_letter or (name == "beta" and count == 1)):
        return name
    function = "B(a, b)" if name == "beta" else "Γ(a)" if is_letter else "Gamma(a)"
    advice = f"Write the function as {function}, and a product as {written}*(...)."
    raise parser.fail(f"'{written}' may be the function or a parameter", advice, token, "ambiguous")


def _holds(parser: Parser, opening: int, *signs: str) -> bool:
    return any(parser.tokens[i].sign in signs for i in within(parser.tokens, opening + 1))


def _is_unknown_function(parser: Parser, opening: int, count: int) -> bool:
    """Whether `name(...)` is a call, as f(x) is, and not a product, as x(1-x) is."""
    name, bracket = parser.peek().text, parser.tokens[opening]
    stem = name.partition("_")[0]
    if name in parser.functions or count > 1 or _holds(parser, opening, ";", "mid"):
        return True
    if parser.notes and (_holds(parser, opening, *RELATIONS) or _given_bar(parser, opening)):
        return True
    if parser.notes and (_is_defined_here(parser, opening) or stem in _ALWAYS_FUNCTIONS):
        return symbol(name) not in parser.declared or _is_defined_here(parser, opening)
    if opening > parser.place + 1 and parser.peek(1).sign == "^":  # a^{-1}(1 + x)
        return parser.notes and name not in parser.bare and name[0].isupper()
    if name in parser.bare or name == "x" or parser.last.sign == "^":
        return False
    if len(stem.rstrip("0123456789")) > 1 and stem.rstrip("0123456789") not in GREEK:
        return not bracket.space or bool(functions.nearest_function(name, elementary=True))
    if bracket.sign == "[":
        return parser.notes and name in ("E", "P")
    if stem in (_FUNCTION_LETTERS_IN_NOTES if parser.notes else _FUNCTION_LETTERS):
        return parser.notes or not bracket.space
    return closing(parser.tokens, opening) == opening + 2 and not bracket.space


def _is_defined_here(parser: Parser, opening: int) -> bool:
    """Whether this is the g of a line that begins `g(x) =`."""
    texts = [token.text for token in parser.tokens[opening + 2 : opening + 4]]
    return parser.place == 0 and parser.tokens[opening + 1].is_name and texts == [")", "="]


def _given_bar(parser: Parser, opening: int) -> int | None:
    bars = [i for i in within(parser.tokens, opening + 1) if parser.tokens[i].sign == "|"]
    return bars[0] if len(bars) == 1 else None


def _unknown(parser: Parser) -> sp.Expr:
    name, primes = parser.take().text, 0
    while parser.accept("'"):
        primes += 1
    inverted = parser.at("^") and _function_power(parser) == -1
    if (bar := _given_bar(parser, parser.place)) is not None:
        parser.tokens[bar] = replace(parser.tokens[bar], text="mid")
    for place in within(parser.tokens, parser.place + 1):
        if parser.tokens[place].sign == ";":
            parser.tokens[place] = replace(parser.tokens[place], text="mid")
    opening = parser.take()
    arguments = parser.items()
    if parser.accept("mid"):
        arguments.append(Given(*parser.items()))
    parser.close(opening, ")", "]")
    function = inverse_of(name) if inverted else sp.Function(name)
    if not primes:
        return function(*arguments)
    if not arguments:
        raise parser.fail("A derivative needs an argument", token=opening)
    first, *rest = arguments
    if first.is_Symbol:
        return sp.Derivative(function(*arguments), (first, primes))
    point = sp.Dummy("t", real=True)
    return sp.Subs(sp.Derivative(function(point, *rest), (point, primes)), point, first)


def _function_power(parser: Parser) -> sp.Expr:
    """The 2 of sin^2 x, or the -1 of F^{-1}(u)."""
    if not parser.accept("^", "**"):
        return sp.S.One
    negative = parser.signs()
    value = parser.argument() if parser.source.latex or parser.peek().is_name else parser.atom()
    return -parser.number(value) if negative else parser.number(value)


def _known(parser: Parser, name: str) -> sp.Basic:
    token = parser.take()
    exponent = _function_power(parser)
    if exponent == -1:
        name, exponent = functions.inverse_name(name) or "", sp.S.One
        if not name:
            advice = "For the reciprocal, divide by the function; for the inverse, name it."
            raise parser.fail("The inverse or the reciprocal", advice, token, "ambiguous")
    is_mathematica = parser.mathematica and parser.at("[")
    if parser.at("(") and not functions.takes_conditions(name):
        _drop_keywords(parser)
    arguments = _arguments(parser) if parser.at(*_OPENINGS) else [_bare_argument(parser, token)]
    if name == "Piecewise" and is_mathematica and arguments and isinstance(arguments[0], sp.Tuple):
        rows = arguments[0] if isinstance(arguments[0][-1], sp.Tuple) else arguments[:1]
        arguments = [*rows, *(sp.Tuple(rest, sp.true) for rest in arguments[1:])]
    if not functions.takes_conditions(name):
        arguments = [parser.number(argument, token) for argument in arguments]
    if name.lower() in ("log", "ln", "sqrt") and arguments:
        parser.radicands.add(arguments[0])
    value = _apply(parser, token, functions.forms_of(name, is_mathematica), arguments)
    return value if exponent == 1 else building.power(parser.number(value), exponent)


def _drop_keywords(parser: Parser) -> None:
    """Read dnorm(x, mean = 1, sd = 2), provided that each keyword is in its usual place."""
    tokens = parser.tokens
    commas = [parser.place, *(i for i in within(tokens, parser.place + 1) if tokens[i].sign == ",")]
    for index, comma in reversed(list(enumerate(commas))):
        keyword = tokens[comma + 1]
        if keyword.is_name and tokens[comma + 2].sign == "=":
            if _KEYWORD_PLACES.get(keyword.text) != index:
                advice = "Give all the arguments in order, without their names."
                raise parser.fail(f"Cannot place the argument '{keyword.text}'", advice, keyword)
            del tokens[comma + 1 : comma + 3]


def _arguments(parser: Parser) -> list[sp.Basic]:
    opening = parser.take()
    arguments = parser.items()
    parser.close(opening)
    unwrap = opening.sign == "{" and len(arguments) == 1 and isinstance(arguments[0], sp.Tuple)
    return list(arguments[0]) if unwrap else arguments


def _apply(
    parser: Parser,
    token: Token,
    forms: dict[int, Builder],
    arguments: list[sp.Basic],
    hidden: int = 0,
) -> sp.Basic:
    builder = forms.get(len(arguments) - hidden, forms.get(ANY))
    if builder is None or not arguments:
        counts = " or ".join(str(max(count, 1)) for count in sorted(forms))
        problem = f"{token.text} takes {counts} argument(s), not {len(arguments) - hidden},"
        raise parser.fail(problem, token=token)
    try:
        return building.call(builder, *arguments)
    except Error:
        raise
    except (TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise parser.fail(f"{token.text} cannot take these arguments", token=token) from error


def _bare_argument(parser: Parser, function: Token) -> sp.Expr:
    """The 2πx of `sin 2πx cos x`: numbers and names, up to the next function or bracket."""
    first = parser.peek()
    negative = parser.signs()
    with parser.nested():
        factors = [parser.number(parser.power(), first)]
        while not first.is_name or not is_elementary(first.text):
            if not _argument_goes_on(parser, first, sp.Mul(*factors)):
                break
            factors.append(parser.number(parser.power(), first))
    text = parser.source.text
    written = text[first.start : parser.last.end]
    if "^" in written and not parser.source.latex and function.text.lower() != "exp":
        start, (base, _, exponent) = function.end, written.partition("^")
        lead = text[start : first.start].rstrip()
        readings = f"{lead}({written})", f"{lead}({base})^{exponent}"
        raise parser.source.ambiguity(start, parser.last.end, *readings)
    value = building.multiply([sp.S.NegativeOne] * negative + factors)
    parser.open_end = OpenEnd("argument", value, first.start)
    return value


def _argument_goes_on(parser: Parser, first: Token, so_far: sp.Expr) -> bool:
    token = parser.peek()
    if not parser.at_operand() or at_indicator(parser):
        return False
    if so_far.is_number and first.sign != "frac" and not token.is_name:
        return token.space < Space.TYPESET and token.kind != "number"  # sin 2(x+1), cos 2π√x
    if not token.is_name or token.text == "e" or _is_named_function(token.text):
        return False
    if symbol(token.text) in so_far.free_symbols or token.text in parser.functions:
        return False
    if not token.space or parser.last.text == "pi":
        return True
    if token.space == Space.BLANK and parser.source.latex:
        return True
    if token.space == Space.TYPESET:
        return False
    written = parser.source.text[first.start : parser.last.end]
    name = parser.source.written(token)
    raise parser.source.ambiguity(
        first.start, token.end, f"({written} {name})", f"({written})*{name}"
    )


def _subscripted(parser: Parser) -> sp.Basic:
    """I_0(x), K_ν(x), W_{-1}(x), log_2 x, I_x(a, b) and its inverse."""
    token, _ = parser.take(), parser.take()
    order = (
        parser.script() if parser.source.latex or parser.peek().kind != "number" else parser.atom()
    )
    exponent = _function_power(parser)
    forms = SUBSCRIPTED[token.text]
    arguments = _arguments(parser) if parser.at(*_OPENINGS) else [_bare_argument(parser, token)]
    if exponent == -1 and token.text == "I" and len(arguments) == 2:
        forms, exponent = {2: lambda p, a, b: special.betaincinv(a, b, p)}, sp.S.One
    value = _apply(parser, token, forms, [order, *map(parser.number, arguments)], hidden=1)
    return building.power(value, exponent)


def at_indicator(parser: Parser) -> bool:
    token, following = parser.peek(), parser.peek(1)
    if token.text not in INDICATORS:
        return False
    if token.sign == "indicator":
        return True
    if following.sign != "_":
        return ranges.encloses_condition(parser, 1)
    return (
        token.kind == "number" or ranges.encloses_condition(parser, 2) or ranges.at_set(parser, 2)
    )


def indicator(parser: Parser) -> sp.Expr:
    """1{x > 0}, I(x > 0), 1_{x > 0} and 1_{(0, 1)}(x)."""
    token = parser.take()
    if not (parser.accept("_") and ranges.at_set(parser, 0)):
        with parser.nested():
            return building.indicator(parser.condition(parser.atom(), token))
    members = ranges.number_set(parser)
    subject = parser.atom() if parser.at("(") else SUBJECT
    return building.indicator(building.compare(subject, "in", members))
