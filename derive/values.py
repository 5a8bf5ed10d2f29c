"""The values that a user gives for parameters: their names, their types and the conditions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, Protocol

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from derive.arithmetic.floats import evaluate
from derive.arithmetic.precise import precise
from derive.density import Values
from derive.errors import Error
from derive.formula import canonical_name, read_expression
from samplers.law import Array


class Parameterised(Protocol):
    @property
    def parameters(self) -> tuple[sp.Symbol, ...]: ...

    @property
    def optional(self) -> tuple[sp.Symbol, ...]:
        """The parameters that normalising cancels."""

    @property
    def assumed(self) -> tuple[sp.Basic, ...]: ...


def read_values(owner: Parameterised, given: Mapping[Any, Any], partial: bool = False) -> Values:
    """Checked float arrays for the parameters. Unless `partial`, all needed ones are there."""
    known = {symbol.name: symbol for symbol in owner.parameters}
    values: dict[sp.Symbol, Array] = {}
    for key, value in given.items():
        symbol = _parameter(str(key), known)
        if symbol in values:
            raise Error("parameter", f"{symbol} is given two values. Give it once.")
        values[symbol] = _numbers(symbol, value)
    missing = [s.name for s in owner.parameters if s not in values and s not in owner.optional]
    if missing and not partial:
        raise Error(
            "parameter",
            f"No value is given for {', '.join(missing)}. Give one for each, as in "
            f'sampler({{"{missing[0]}": 2}}) or --set {missing[0]}=2.',
        )
    try:
        shape_of(values)
    except ValueError:
        shapes = ", ".join(f"{name} has shape {value.shape}" for name, value in values.items())
        raise Error("parameter", f"The values do not broadcast together: {shapes}.") from None
    if broken := first_broken(owner.assumed, values):
        raise Error("parameter", broken)
    return values


def shape_of(values: Values) -> tuple[int, ...]:
    return np.broadcast_shapes(*(np.shape(value) for value in values.values()))


def distinct_sets(values: Values) -> tuple[Array, NDArray[np.intp]]:
    """Each different set of values as a row, and which row stands at each place of their shape."""
    shape = shape_of(values)
    rows = np.stack([np.broadcast_to(value, shape).ravel() for value in values.values()], axis=1)
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    return distinct, which.reshape(shape)


@contextmanager
def naming_broken(conditions: Sequence[sp.Basic], values: Values) -> Iterator[None]:
    """Begin a refusal from inside the block with the condition that the values break, if any."""
    try:
        yield
    except Error as error:
        if error.cause != "accuracy" and (broken := first_broken(conditions, values)):
            raise Error(error.cause, f"{broken} {error}") from None
        raise


def first_broken(conditions: Sequence[sp.Basic], values: Values) -> str | None:
    """A sentence on the first condition that the values break. Those that lack a value pass."""
    for condition in conditions:
        names = sorted(condition.free_symbols, key=str)
        if not set(names) <= values.keys() or np.all(holds := evaluate(condition, values)):
            continue
        from derive.render import plain

        at = [
            np.broadcast_to(values[name], np.shape(holds)).flat[np.argmin(holds)] for name in names
        ]
        shown = ", ".join(f"{name} = {value:.15g}" for name, value in zip(names, at, strict=True))
        return f"The condition {plain(condition)} does not hold at {shown}."
    return None


def _parameter(key: str, known: Mapping[str, sp.Symbol]) -> sp.Symbol:
    name = key if key in known else canonical_name(key.removesuffix("_"))
    if name in known:
        return known[name]
    close = get_close_matches(name.lower(), known, 1) or [k for k in known if k.startswith(name)]
    hint = f" Did you mean {close[0]}?" if close else ""
    listed = f"The parameters are {', '.join(known)}." if known else "It has none."
    raise Error("parameter", f"The formula has no parameter {key!r}.{hint} {listed}")


def _numbers(name: sp.Symbol, value: Any) -> Array:
    if isinstance(value, str | sp.Basic):
        expression = read_expression(value)
        value = None if expression.free_symbols else precise(expression, {})
    try:
        numbers = None if np.iscomplexobj(value) else np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None or not np.isfinite(numbers).all():
        raise Error(
            "parameter", f"The value of {name} must be a finite real number, or an array of them."
        )
    return numbers
