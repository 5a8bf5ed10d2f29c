"""Formulas and derivations as text, Markdown, LaTeX, HTML and JSON."""

from derive.render.linear import plain
from derive.render.typeset import tex

__all__ = ["plain", "tex"]
