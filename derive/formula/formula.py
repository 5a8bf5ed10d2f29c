"""A formula with all that is said around it: its variable, its range and its conditions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

import sympy as sp

from derive.errors import Error
from derive.formula import building
from derive.formula.grammar import Parser
from derive.formula.layout import behead, part_range
from derive.formula.names import resolve_runs
from derive.formula.objects import Importer, substitute
from derive.formula.pieces import Piece, joined, read_pieces
from derive.formula.reading import (
    all_statements,
    canonical_name,
    guarded,
    minding_commas,
    read_condition,
    read_expression,
    settled,
    tokens_of,
    with_euler,
)
from derive.formula.source import Source
from derive.formula.statements import SUBJECT, distribute
from derive.formula.support import conjuncts, is_wholeness, range_of, take_range
from derive.formula.tokens import source_of
from derive.formula.variable import choose_variable
from derive.notation import symbol
from derive.region import Region


@dataclass(frozen=True)
class Formula:
    """What was understood. `originals` maps our symbols to the caller's own SymPy symbols."""

    expression: sp.Expr
    variable: sp.Symbol
    lower: sp.Expr
    upper: sp.Expr
    support_stated: bool
    conditions: tuple[sp.Basic, ...]
    originals: Mapping[sp.Symbol, sp.Symbol]


@dataclass
class _Body:
    """A formula before its range is taken out of it."""

    expression: sp.Expr
    variable: sp.Symbol
    conditions: list[sp.Basic] = field(default_factory=list)
    written: set[sp.Symbol] = field(default_factory=set)  # with the names that cancelled
    radicands: set[sp.Expr] = field(default_factory=set)


def read_formula(
    source: object,
    *,
    variable: str | sp.Symbol | None = None,
    support: object = None,
    assume: object = (),
    discrete: bool = False,
) -> Formula:
    """Read a density, or with `discrete` a mass function, whose variable is a whole number."""
    with guarded():
        importer = Importer(canonical_name)
        name = None if variable is None else canonical_name(variable)
        ends = [_read(end, importer, read_expression) for end in _two_ends(support)]
        assumed = [
            relation
            for one in (assume if _is_collection(assume) else [] if assume is None else [assume])
            for relation in _read(one, importer, read_condition)
        ]
        in_bounds = sp.Tuple(*ends).free_symbols
        if isinstance(source, str):
            declared = {s.name for s in sp.Tuple(*ends, *assumed).free_symbols}
            body = minding_commas(
                lambda text: _read_text(text, name, declared, in_bounds, discrete), source
            )
        else:
            expression = _read(source, importer, read_expression)
            chosen = symbol(name) if name else choose_variable(expression, [], in_bounds, discrete)
            body = _Body(expression, chosen, written=expression.free_symbols)
        if body.variable in in_bounds:
            raise Error("parameter", f"The support cannot depend on the variable {body.variable}.")
        _check_assumed(assumed, body.written | in_bounds | {body.variable})
        # A positive symbol states a range, but only where nothing else does.
        own = [c for c in importer.assumptions() if not (ends and c.has(body.variable))]
        return _with_range(body, ends, assumed + own, importer.originals, discrete)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _read(source, importer, reader):  # type: ignore[no-untyped-def]
    """Read through the one importer, so that it sees each of the caller's symbols."""
    return reader(source if isinstance(source, str) else importer.read(source))


def _two_ends(support: object) -> list[object]:
    if support is None:
        return []
    if isinstance(support, sp.Interval):
        return [support.start, support.end]
    ends = list(support) if _is_collection(support) else []  # type: ignore[call-overload]
    if len(ends) != 2 or any(end is None for end in ends):
        raise Error(
            "syntax", f"The support must be two bounds, such as (0, 'oo'), not {support!r:.60}."
        )
    return ends


def _read_text(
    text: str, name: str | None, declared: set[str], in_bounds: set[sp.Symbol], discrete: bool
) -> _Body:
    source = source_of(text)
    head, tokens = behead(tokens_of(source))
    tokens = part_range(tokens)
    name = name or head.variable
    names = declared | {*head.names} | ({name} if name else set())
    tokens = resolve_runs(source, tokens, names, name)
    parser = Parser(source, tokens, names)
    found = all_statements(parser)
    pieces, general = read_pieces(source, found)
    if not pieces:
        advice = "Put a comma between a formula and its range: x/2, 0 < x < 2."
        raise source.error(0, "Expected a formula", advice if found else "")
    stated = [*general, *(c for piece in pieces for c in piece.conditions)]
    values = sp.Tuple(*(piece.value for piece in pieces))
    defined = {c.lhs for c in stated if _is_definition(c) and not c.rhs.is_number}
    variable = (
        symbol(name) if name else choose_variable(values, stated, in_bounds | defined, discrete)
    )
    pieces, general = read_pieces(source, found[:1] + distribute(found[1:], variable))
    expression, conditions = _assemble(source, pieces, general, variable)
    written = {symbol(token.text) for token in tokens if token.is_name}
    if (
        name
        and not expression.has(variable)
        and symbol(name.swapcase()) in expression.free_symbols - in_bounds
    ):
        if not sp.Tuple(*conditions).has(symbol(name.swapcase())):
            raise Error(
                "parameter",
                f"The variable is {name}, but the formula has only {name.swapcase()}. Use one of them.",
            )
    return _Body(
        with_euler(expression, {variable}), variable, conditions, written, parser.radicands
    )


def _is_definition(condition: sp.Basic) -> bool:
    is_named = isinstance(condition, sp.Eq) and condition.lhs.is_Symbol
    return is_named and not condition.rhs.has(condition.lhs)


def _assemble(
    source: Source, pieces: list[Piece], general: list[sp.Basic], variable: sp.Symbol
) -> tuple[sp.Expr, list[sp.Basic]]:
    """One expression, with `where z = ...` put in, and the conditions on the whole of it."""
    general = [condition.xreplace({SUBJECT: variable}) for condition in general]
    for piece in pieces:
        piece.value = piece.value.xreplace({SUBJECT: variable})
        piece.conditions = [c.xreplace({SUBJECT: variable}) for c in piece.conditions]
        if len(pieces) == 1 or any(
            c.has(variable) and not _is_definition(c) for c in piece.conditions
        ):
            is_local = [c.has(variable) and len(pieces) > 1 for c in piece.conditions]
            general += [c for c, local in zip(piece.conditions, is_local, strict=True) if not local]
            piece.conditions = [
                c for c, local in zip(piece.conditions, is_local, strict=True) if local
            ]
    whole = sp.Tuple(joined(source, pieces, sp.S.Zero))
    definitions = [c for c in general if _is_definition(c) and c.lhs != variable]
    whole = sp.Tuple(*whole, *(c for c in general if c not in definitions))
    for definition in [*definitions, *reversed(definitions[:-1])]:
        whole = substitute(whole, definition.lhs, definition.rhs)
    return whole[0], list(whole[1:])


def _check_assumed(assumed: list[sp.Basic], known: set[sp.Symbol]) -> None:
    for condition in assumed:
        if condition.free_symbols and not condition.free_symbols & known:
            name = min(map(str, condition.free_symbols))
            close = get_close_matches(name, sorted(map(str, known)), 1)
            advice = f"Did you mean {close[0]}?" if close else "Remove it, or correct the name."
            raise Error(
                "parameter",
                f"The condition {condition} is about {name}, which is not in the formula. {advice}",
            )


def _with_range(
    body: _Body,
    ends: list[sp.Expr],
    assumed: list[sp.Basic],
    originals: Mapping[sp.Symbol, sp.Symbol],
    discrete: bool,
) -> Formula:
    variable = body.variable
    said = range_of([*body.conditions, *assumed], variable, discrete)
    tests = [c for c in said.others if c.has(variable)]
    if not discrete and any(isinstance(c, sp.Eq) for t in tests for c in sp.Or.make_args(t)):
        raise Error(
            "unsupported",
            f"{variable} takes only separate values here. For a mass function, use from_pmf.",
        )
    expression = body.expression
    if tests:
        expression = building.piecewise([(expression, sp.And(*tests)), (sp.S.Zero, sp.true)])
    expression, implied = take_range(expression, variable, discrete)
    said.lowers += implied.lowers + ends[:1]
    said.uppers += implied.uppers + ends[1:]
    if expression.has(sp.nan, sp.zoo) or any(
        value.has(sp.oo, -sp.oo) for value in _values(expression)
    ):
        raise Error("diverges", f"The formula {expression} is infinite or undefined.")
    others = [
        c for c in said.others + implied.others if not c.has(variable) and not is_wholeness(c)
    ]
    conditions = tuple(dict.fromkeys(part for c in others for part in settled(c)))
    if sp.false in conditions:
        raise Error("parameter", "One of the conditions can never hold. Check its direction.")
    stated = bool(said.lowers or said.uppers or sp.Tuple(*body.conditions).has(variable))
    formula = Formula(expression, variable, said.lower, said.upper, stated, conditions, originals)
    _check_radicands(formula, body.radicands)
    return formula


def _values(expression: sp.Expr) -> list[sp.Expr]:
    return [] if expression.has(sp.Piecewise) else [expression]


def _check_radicands(formula: Formula, radicands: set[sp.Expr]) -> None:
    """SymPy turns sqrt(x)^2 and exp(log(x)) into x, which hides that they are not real below 0."""
    expression, x = formula.expression, formula.variable
    kept = {p.base for p in expression.atoms(sp.Pow) if not p.exp.is_integer}
    kept |= {logarithm.args[0] for logarithm in expression.atoms(sp.log)}
    lost = [r for r in radicands - kept if r.free_symbols == {x} and not r.is_nonnegative]
    if not lost or expression.has(sp.Piecewise):
        return
    inside = [*conjuncts(sp.And(x > formula.lower, x < formula.upper)), *formula.conditions]
    if sp.Tuple(formula.lower, formula.upper).free_symbols:
        return
    region = Region.of([x], inside)
    for radicand in sorted(lost, key=str):
        if (negative := region.subset(region.values(radicand) < 0)).size:
            raise Error(
                "complex",
                f"The formula takes a root or logarithm of {radicand}, which is negative at "
                f"{x} = {negative.point()[x]:.6g}. Narrow the support.",
            )
