"""The signs that keep a formula real and finite inside a span."""

from collections.abc import Iterator

import sympy as sp

from derive.symbolic.span import Span


def is_defined(formula: sp.Expr, span: Span) -> bool:
    """Whether no pole or branch point lies inside the span. That is then owed."""
    nodes = dict.fromkeys(sp.preorder_traversal(formula))
    parts = [part for node in nodes for part in _singular_parts(node, span.variable)]
    return all(span.sign(part) or not part.has(span.variable) for part in parts)


def divisors(formula: sp.Basic) -> list[sp.Expr]:
    return sorted({p.base for p in formula.atoms(sp.Pow) if p.exp.is_negative}, key=str)


def _singular_parts(node: sp.Basic, t: sp.Symbol) -> Iterator[sp.Expr]:
    """The expressions at whose zeros the node has a pole, or stops being real."""
    if node.is_Pow:
        if not node.exp.is_Integer or (node.exp < 0 and node.base.has(t)):
            yield node.base
    elif isinstance(node, sp.log):
        yield node.args[0]
    elif isinstance(node, sp.asin | sp.acos | sp.atanh | sp.acosh | sp.erfinv):
        yield from (1 - node.args[0], 1 + node.args[0])
    elif node.has(t) and isinstance(node, sp.tan | sp.sec):
        yield sp.cos(node.args[0])
    elif node.has(t) and isinstance(node, sp.cot | sp.csc):
        yield sp.sin(node.args[0])
    elif node.has(t) and isinstance(node, sp.coth | sp.csch | sp.acot):
        yield node.args[0]
