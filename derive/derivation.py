"""The result of every starting point: what was found, the steps to it, and the ways to use it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Protocol

import sympy as sp

from derive.arithmetic.evaluable import evaluable
from derive.arithmetic.held import Held
from derive.density import Values
from derive.isolation import isolated, isolated_methods
from derive.steps import Step
from derive.values import Parameterised, read_values

if TYPE_CHECKING:
    from derive.sampler import Sampler

_FORMULAS = ("variable", "support", "u", "parameters", "conditions", "pdf", "cdf", "quantile")


class Recipe(Parameterised, Protocol):
    """How one kind of derivation turns values of its parameters into a sampler."""

    def sampler(self, values: Values) -> Any: ...


@isolated_methods
@dataclass(frozen=True, repr=False, eq=False)
class Derivation:
    """A verified derivation of a sampler. `print` it for the steps; call `sampler` for draws."""

    kind: Literal["density", "mass", "joint"]
    method: Literal["inverse", "box-muller", "numeric"]
    variable: Any  # a symbol; for a joint density this, `support` and `u` hold one entry a variable
    support: Any
    u: Any
    parameters: tuple[sp.Symbol, ...]
    conditions: tuple[sp.Basic, ...]
    pdf: sp.Expr | None
    cdf: sp.Expr | None
    quantile: sp.Expr | None
    steps: tuple[Step, ...]
    recipe: Recipe = field(kw_only=True)

    def sampler(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> "Sampler":
        """The sampler at these values of the parameters. Arrays of values broadcast."""
        return self.recipe.sampler(read_values(self.recipe, {**(values or {}), **named}))

    def code(
        self,
        language: str,
        values: Mapping[Any, Any] | None = None,
        *,
        name: str = "dist",
        dtype: str | None = None,
        tolerance: float | None = None,
    ) -> str:
        """Standalone source code. Given values are built in; other parameters are arguments."""
        from derive.code import emit

        return emit(self, language, values or {}, name=name, dtype=dtype, tolerance=tolerance)

    def in_symbols(self, originals: Mapping[sp.Symbol, sp.Symbol]) -> "Derivation":
        """With its formulas in the caller's own symbols, or else plain ones, ready for `subs`."""

        def public(value: Any, in_exponent: bool = False) -> Any:
            if isinstance(value, tuple):
                return tuple(map(public, value))
            if isinstance(value, Held):
                return value if in_exponent else value.value
            if value is None or not (value.free_symbols or _is_held_arithmetic(value)):
                return value
            if value.is_Symbol:
                return originals.get(value, sp.Symbol(value.name))
            # SymPy takes minutes to simplify the conditions of a few dozen pieces.
            options = {"evaluate": False} if value.is_Piecewise else {}
            if value.is_Pow:
                return public(value.base, in_exponent) ** public(value.exp, True)
            in_exponent |= isinstance(value, sp.exp) and value.has(sp.log)  # exp(c log b) is b^c
            return value.func(*(public(part, in_exponent) for part in value.args), **options)

        formulas = {name: public(getattr(self, name)) for name in _FORMULAS}
        for name in ("conditions", "cdf", "quantile"):
            formulas[name] = evaluable(formulas[name])
        return replace(self, **formulas)

    def text(self, width: int | None = None) -> str:
        """The steps in two-dimensional maths, no wider than `width` or the terminal."""
        return _render().text(self, width)

    def markdown(self) -> str:
        return _render().markdown(self)

    def latex(self) -> str:
        return _render().latex(self)

    def html(self, values: Mapping[Any, Any] | None = None) -> str:
        """One self-contained page. It has the figures when the values are known."""
        return _render().html(self, values)

    def json(self) -> str:
        return _render().json(self)

    @isolated
    def _repr_html_(self) -> str:
        return _render().fragment(self)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Derivation by {self.method!r} in {len(self.steps)} steps>"


def _is_held_arithmetic(constant: sp.Basic) -> bool:
    """Other functions keep their held numbers: SymPy would work out Γ(1000000)."""
    return isinstance(constant, sp.Add | sp.Mul | sp.Pow | sp.log) and constant.has(Held)


def _render() -> ModuleType:
    """Loaded on first use: a script that only draws never prints a step."""
    return import_module("derive.render")
