"""Where a denominator, an exponent or an argument written without brackets ends.

`1/2x`, `e^-2x` and `sin x/2` each have two readings. The grammar takes the short one, and these
rules refuse it unless the spacing or the sense shows that nobody would mean the long one.
"""

from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from derive.errors import Error
from derive.formula.source import Source, Token


@dataclass(frozen=True)
class OpenEnd:
    """An operand without brackets that might have gone on: its value, and whose it is."""

    role: Literal["exponent", "argument", "radicand"]
    value: sp.Expr
    start: int
    owner: sp.Expr | None = None  # the base of an exponent
    signed: bool = False


@dataclass(frozen=True)
class Factor:
    """One factor of a product, with the sign that joins it to the one before ('' for none)."""

    value: sp.Expr
    joint: str
    spaced: bool
    first: Token
    end: int
    open_end: OpenEnd | None
    bracketed: bool

    def with_value(self, value: sp.Expr) -> "Factor":
        return replace(self, value=value)


def _shares_names(one: sp.Basic | None, other: sp.Basic) -> bool:
    return one is not None and bool(one.free_symbols & other.free_symbols)


def _decays(factor: Factor) -> bool:
    """An exponential that nobody would put in a denominator."""
    base, exponent = factor.value.as_base_exp()
    is_e = base is sp.E or (base.is_Symbol and base.name == "E")
    return is_e and not exponent.is_number and exponent.as_coeff_Mul()[0] < 0


def _denominator_ends(numerator: Factor, denominator: Factor, following: Factor) -> bool:
    if denominator.spaced and not following.spaced:
        return False
    if _decays(following):
        return following.spaced or denominator.bracketed
    if not following.spaced or denominator.spaced:
        return False
    if denominator.bracketed:
        return not (denominator.value.is_Add and following.first.sign == "(")
    if not (numerator.value.is_Rational and denominator.value.is_Rational):
        return False
    # 3/8 x^2 is a coefficient, but 1/2 x may be "one over 2x".
    base, exponent = following.value.as_base_exp()
    one_over = numerator.value == 1 and (base.is_Symbol or exponent == sp.S.Half)
    return not (one_over or following.value.is_number)


def _exponent_ends(end: OpenEnd, following: Factor, coordinates: frozenset[sp.Symbol]) -> bool:
    joint, value, base = following.joint, following.value, end.owner
    assert base is not None
    if not base.is_number and end.value.is_number:
        if joint == "/":  # x^1/2 and x^-3/2, but not x^2/2
            return following.spaced or not (value.is_Integer and (end.signed or end.value == 1))
        return bool(joint or following.spaced) or not value.is_Symbol or value in coordinates
    if end.value.is_number and joint and (not end.signed or base is not sp.E):
        return end.value != 1 or joint == "*"  # 10^-3*x
    if end.value.is_number and base is not sp.E:
        return following.spaced or not value.is_Symbol
    repeats = _shares_names(end.value, value) or _shares_names(base, value)
    if joint == "/":
        return not end.signed or repeats or isinstance(value, sp.factorial | sp.gamma)
    if joint == "*":
        return following.spaced or not end.signed or (repeats and not value.is_Symbol)
    if not value.is_Symbol and not value.is_number and not value.is_Add:
        return following.spaced or repeats or value.is_Function
    return following.spaced and (repeats or not (end.signed or end.value.is_number))


def _argument_ends(end: OpenEnd, following: Factor) -> bool:
    joint, value = following.joint, following.value
    if joint == "/":
        spaced_or_fixed = following.spaced or (end.role == "radicand" and end.value.is_number)
        return spaced_or_fixed or _shares_names(end.value, value)
    if joint == "*":
        return following.spaced or end.role == "radicand" or not end.value.is_number
    if value.is_Function or isinstance(value.as_base_exp()[0], sp.Function):
        return True
    if end.role == "radicand":
        return following.first.sign == "√" or (following.spaced and not value.is_number)
    return following.spaced or following.first.sign != "("


def check_product(
    source: Source, factors: list[Factor], coordinates: frozenset[sp.Symbol], strict_slash: bool
) -> None:
    for place, following in enumerate(factors[1:], 1):
        factor = factors[place - 1]
        end = factor.open_end
        if end is not None:
            is_exponent = end.role == "exponent"
            if not (
                _exponent_ends(end, following, coordinates)
                if is_exponent
                else _argument_ends(end, following)
            ):
                raise _two_reaches(source, end.start, factor, following)
        if factor.joint == "/" and not following.joint and strict_slash:
            if not _denominator_ends(factors[place - 2], factor, following):
                last = following
                for further in factors[place + 1 :]:
                    if further.joint or further.spaced:
                        break
                    last = further
                raise _two_reaches(source, factor.first.start, factor, last, slash=True)


def _two_reaches(
    source: Source, start: int, short: Factor, long: Factor, slash: bool = False
) -> Error:
    text = source.text
    operand, rest = text[start : short.end], text[short.end : long.end]
    times = "" if long.joint else r" \cdot " if source.latex else "*"
    closed = operand if slash else f"({operand})"
    # Quote from the slash or the owner of the operand, so that the message shows the whole doubt.
    begin = text.rfind("/", 0, start) if slash else short.first.start
    lead = text[max(begin, 0) : start].rstrip()
    readings = (
        f"{lead}({operand}{rest})",
        f"{lead}{closed}{times}{rest.lstrip() if times else rest}",
    )
    return source.ambiguity(max(begin, 0), long.end, *readings)
