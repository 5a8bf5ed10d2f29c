"""The arguments of a function that we know, with brackets or without: ln(x), sin 2x, I_0(x)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from derive.arithmetic import special
from derive.errors import Error
from derive.formula import building, functions
from derive.formula.ambiguity import OpenEnd
from derive.formula.functions import ANY, SUBSCRIPTED, Builder, is_elementary, is_function
from derive.formula.indicators import at_indicator
from derive.formula.source import Space, Token, within
from derive.formula.spellings import GREEK
from derive.notation import symbol

if TYPE_CHECKING:
    from derive.formula.grammar import Parser

OPENINGS = ("(", "[", "{", "\\{")
_KEYWORDS = (("x", "q", "p"), ("mean", "loc", "base", "nu"), ("sd", "scale"))  # by position


def known_call(parser: Parser, name: str) -> sp.Basic:
    token = parser.take()
    exponent = function_power(parser)
    if exponent == -1:
        name, exponent = functions.inverse_name(name) or "", sp.S.One
        if not name:
            advice = "For the reciprocal, divide by the function; for the inverse, name it."
            raise parser.fail("The inverse or the reciprocal", advice, token, "ambiguous")
    is_mathematica = parser.mathematica and parser.at("[")
    if parser.at("(") and not functions.takes_conditions(name):
        _drop_keywords(parser)
    arguments = bracketed(parser) if parser.at(*OPENINGS) else [_bare_argument(parser, token)]
    if name == "Piecewise" and is_mathematica and arguments and isinstance(arguments[0], sp.Tuple):
        rows = arguments[0] if isinstance(arguments[0][-1], sp.Tuple) else arguments[:1]
        arguments = [*rows, *(sp.Tuple(rest, sp.true) for rest in arguments[1:])]
    if not functions.takes_conditions(name):
        arguments = [parser.number(argument, token) for argument in arguments]
    if name.lower() in ("log", "ln", "sqrt") and arguments:
        parser.radicands.add(arguments[0])
    value = _apply(parser, token, functions.forms_of(name, is_mathematica), arguments)
    return value if exponent == 1 else building.power(parser.number(value), exponent)


def subscripted_call(parser: Parser) -> sp.Basic:
    """I_0(x), K_ν(x), W_{-1}(x), log_2 x, I_x(a, b) and its inverse."""
    token, _ = parser.take(), parser.take()
    is_plain = parser.peek().kind == "number" and not parser.source.latex
    order = parser.atom() if is_plain else parser.script()
    if token.text in ("I", "J", "K"):
        check_bessel(parser, token, parser.place)
    exponent = function_power(parser)
    forms = SUBSCRIPTED[token.text]
    arguments = bracketed(parser) if parser.at(*OPENINGS) else [_bare_argument(parser, token)]
    if exponent == -1 and token.text == "I" and len(arguments) == 2:
        forms, exponent = {2: lambda p, a, b: special.betaincinv(a, b, p)}, sp.S.One
    value = _apply(parser, token, forms, [order, *map(parser.number, arguments)], hidden=1)
    return building.power(value, exponent)


def function_power(parser: Parser) -> sp.Expr:
    """The 2 of sin^2 x, or the -1 of F^{-1}(u)."""
    if not parser.accept("^", "**"):
        return sp.S.One
    negative = parser.signs()
    value = parser.argument() if parser.source.latex or parser.peek().is_name else parser.atom()
    return -parser.number(value) if negative else parser.number(value)


def bracketed(parser: Parser) -> list[sp.Basic]:
    opening = parser.take()
    arguments = parser.items()
    parser.close(opening)
    unwrap = opening.sign == "{" and len(arguments) == 1 and isinstance(arguments[0], sp.Tuple)
    return list(arguments[0]) if unwrap else arguments


def _drop_keywords(parser: Parser) -> None:
    """Read dnorm(x, mean = 1, sd = 2), provided that each keyword is in its usual place."""
    tokens = parser.tokens
    commas = [parser.place, *(i for i in within(tokens, parser.place + 1) if tokens[i].sign == ",")]
    for index, comma in reversed(list(enumerate(commas))):
        keyword = tokens[comma + 1]
        if keyword.is_name and tokens[comma + 2].sign == "=":
            if index >= len(_KEYWORDS) or keyword.text not in _KEYWORDS[index]:
                advice = "Give all the arguments in order, without their names."
                raise parser.fail(f"Cannot place the argument '{keyword.text}'", advice, keyword)
            del tokens[comma + 1 : comma + 3]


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
    written = parser.source.written(function)
    if written in ("asin", "acos", "atan"):
        raise parser.source.ambiguity(
            function.start, function.end, f"arc{written[1:]}", f"a {written[1:]}"
        )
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
    is_root = function.text.lower() in ("sqrt", "cbrt")
    if is_root and factors[1:]:
        head, tail = text[first.start : first.end], text[first.end : parser.last.end]
        raise parser.source.ambiguity(
            first.start, parser.last.end, f"({written})", f"({head}){tail}"
        )
    parser.open_end = OpenEnd("radicand" if is_root else "argument", value, first.start)
    return value


def _argument_goes_on(parser: Parser, first: Token, so_far: sp.Expr) -> bool:
    token = parser.peek()
    if not parser.at_operand() or at_indicator(parser) or at_differential(parser):
        return False
    if not token.is_name or token.text == "e" or is_named_function(token.text):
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


def check_bessel(parser: Parser, name: Token, opening: int) -> None:
    """I_0(1 + cos x) is an intensity times a bracket, as often as it is Bessel's function."""
    start = [token.text for token in parser.tokens[opening + 1 : opening + 3]]
    if name.text[0].isupper() and start in (["1", "+"], ["1", "-"]):
        advice = "For a product put * before the bracket; else write besseli(0, x) or the like."
        raise parser.fail("A parameter or a Bessel function", advice, name, "ambiguous")


def is_named_function(name: str) -> bool:
    return is_function(name) and (name not in GREEK or name in ("Gamma", "Phi"))


def at_differential(parser: Parser) -> bool:
    token, following = parser.peek(), parser.peek(1)
    if not parser.notes or token.text != "d" or symbol("d") in parser.declared or following.space:
        return False
    return following.sign == "(" or (following.is_name and not is_elementary(following.text))
