"""A joint distribution at given values of its parameters: draws, and the density."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from derive.arguments import Shape, read_points, read_rng, read_size, room_for
from derive.density import Values
from derive.errors import Error
from derive.isolation import isolated_methods
from derive.joint.density import Columns, JointDensity, selected
from derive.joint.law import JointLaw
from derive.joint.tabulated import TABLE_TOLERANCE, Table
from derive.joint.verification import JointVerification, verify
from derive.numeric import log_density
from samplers.law import Array
from samplers.uniform import SMALLEST, uniforms

_LARGEST = 1 - 2.0**-53


@isolated_methods
class JointSampler:
    """Draws with one column for each of `variables`. Get one from `Derivation.sampler`.

    It pickles, and several threads may use it at once.
    """

    def __init__(
        self,
        density: JointDensity,
        variables: tuple[sp.Symbol, ...],
        values: Values,
        law: JointLaw,
        shape: Shape,
        tolerance: float,
    ) -> None:
        self._density, self._symbols, self._values, self._law = density, variables, values, law
        self.variables = tuple(x.name for x in variables)
        self.shape = shape  # of the parameter values
        self.tolerance = tolerance

    @property
    def error(self) -> float:
        """The largest error measured when it was built. It is within `tolerance`."""
        return self._law.error

    def sample(self, size: Any = None, rng: Any = None) -> Array:
        """Points of shape `(*size, len(variables))`; without a size, one for each parameter value.

        `rng` is a seed, a Generator, or anything else that `numpy.random.default_rng` takes.
        """
        shape, generator = (*read_size(size, self.shape), len(self.variables)), read_rng(rng)
        with room_for(shape):
            return self._law.transform(uniforms(generator, shape))

    def transform(self, u: ArrayLike) -> Array:
        """The points that rows of uniforms in [0, 1] map to; NaN for a row that is outside."""
        rows = self._rows(u)
        valid = ((rows >= 0) & (rows <= 1)).all(axis=-1, keepdims=True)
        inside = np.where(valid, np.where(rows == 0, SMALLEST, np.minimum(rows, _LARGEST)), 0.5)
        return np.where(valid, self._law.transform(inside), np.nan)

    def logpdf(self, x: ArrayLike) -> Any:
        """The logarithm of the normalised density, at points along the last axis."""
        rows = self._rows(x)
        known = self._known(rows)
        logs = np.where(np.isnan(rows).any(axis=-1), np.nan, -np.inf)
        if (inside := np.asarray(self._density.contains(known))).any():
            logs[inside] = log_density(
                self._density.formula, selected(known, inside), self.tolerance
            )
        return (logs - self._law.log_mass)[()]

    def pdf(self, x: ArrayLike) -> Any:
        """The normalised density."""
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(self.logpdf(x))

    def verify(self, size: Any = 20_000, rng: Any = 0) -> JointVerification:
        """Test about `size` draws against the formula. Print the result."""
        rounds = math.ceil(math.prod(read_size(size)) / math.prod(self.shape))
        if not rounds:
            raise Error("parameter", "There is nothing to verify: give at least one draw.")
        u = uniforms(read_rng(rng), (rounds, *self.shape, len(self.variables)))
        return verify(self, u, *self._mass_error())

    def plot(self, kind: str | None = None, ax: Any = None) -> Any:
        """Draw a figure with Matplotlib, on `ax` if it is given."""
        from derive.figures import plot

        return plot(self, kind, ax)

    def to_dask(self, size: Any, chunks: Any = "auto", rng: Any = None) -> Any:
        """A lazy Dask array of draws. Each chunk has its own stream, spawned from `rng`."""
        from derive.chunked import lazy_draws

        return lazy_draws(self, size, chunks, rng)

    def __repr__(self) -> str:
        arrays = f", for parameter values of shape {self.shape}" * bool(self.shape)
        table = f", from a table with an error of {self.error:.0e}" * bool(self._law.tables)
        return f"<Sampler of {', '.join(self.variables)}{arrays}{table}>"

    def _mass_error(self) -> tuple[float, float]:
        """Against a table of the typed formula, and that table's own error. NaN if it has none.

        With arrays, the worst at the first set of values and at each parameter's extremes.
        """
        log_mass = self._law.log_mass
        columns = {s: np.broadcast_to(v, log_mass.shape).ravel() for s, v in self._values.items()}
        rows = {0, *(int(pick(c)) for c in columns.values() for pick in (np.argmin, np.argmax))}
        found = []
        for row in rows:
            point = {name: float(column[row]) for name, column in columns.items()}
            with suppress(Error):
                table = Table(self._density, point, TABLE_TOLERANCE / 100)
                found.append((abs(table.log_mass - log_mass.flat[row]), table.error))
        return max(found, key=lambda pair: pair[0] - 2 * pair[1], default=(math.nan, 0.0))

    def _rows(self, given: ArrayLike) -> Array:
        count = len(self.variables)
        if (shape := read_points(given, ()).shape)[-1:] != (count,):
            raise Error(
                "parameter",
                f"Expected one column for each of {', '.join(self.variables)}: an array of shape "
                f"(..., {count}), not {shape}.",
            )
        return read_points(given, (*self.shape, count))

    def _known(self, points: Array) -> Columns:
        return {**self._values, **dict(zip(self._symbols, np.moveaxis(points, -1, 0), strict=True))}
