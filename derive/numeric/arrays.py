"""The law at arrays of values: vectorised where that can be verified, else one value at a time."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.arithmetic.floats import bounded, evaluate
from derive.density import Values
from derive.errors import Error
from derive.numeric.family import Shifted, linear_roots
from derive.numeric.law import NumericLaw
from derive.numeric.logarithm import log_density
from derive.numeric.walk import ScaledWalk
from samplers.batch import Batch
from samplers.collection import groups
from samplers.law import Array, Mask
from samplers.mesh import pick
from samplers.scaled import EPSILON, Scaled

if TYPE_CHECKING:
    from derive.numeric.inversion import Inverter

MAX_SINGLY = 20_000  # distinct sets of values that need a law each
_FEW = 12  # sets of values, which are quicker one at a time
_KEPT = 512  # laws
_MAX_KNOTS = 12
_SPOT_TOLERANCE = 1e-9


class ArrayLaw:
    """A `Law` with the broadcast shape of the values. Each distinct set of them is a member."""

    def __init__(self, inverter: "Inverter", values: Values, tolerance: float) -> None:
        self._inverter, self._tolerance = inverter, tolerance
        self.shape = np.broadcast_shapes(*map(np.shape, values.values()))
        self._values, self._member = _distinct(values, self.shape)
        size = int(self._member.max()) + 1
        self._laws: dict[int, NumericLaw] = {}
        self._batches: list[Batch] = []
        self._batch, self._place = np.full(size, -1, np.int16), np.zeros(size, np.intp)
        self._log_kernel, self._log_mass, lower, upper, log_mass = np.zeros((5, size))
        self.error = 0.0
        with np.errstate(all="ignore"):
            if size > _FEW:
                lower[:], upper[:], log_mass[:] = self._vectorise(size)
        for count, member in enumerate(singly := np.flatnonzero(self._batch < 0)):
            if count == _FEW and singly.size > MAX_SINGLY:
                raise Error(
                    "limit",
                    f"{singly.size} sets of values need a table each, and at most {MAX_SINGLY} "
                    "can have one. Give fewer at a time, or a larger tolerance.",
                )
            law = self._law(member)
            lower[member], upper[member], log_mass[member] = law.lower, law.upper, law.log_mass
            self.error = max(self.error, law.error)
        self.lower, self.upper, self.log_mass = (a[self._member] for a in (lower, upper, log_mass))

    def quantile(self, tail: Array, upper: Mask | bool) -> Array:
        return self._each(Batch.quantile, NumericLaw.quantile, tail, upper)

    def ppf(self, p: Array) -> Array:
        return self.quantile(p, False)

    def isf(self, q: Array) -> Array:
        return self.quantile(q, True)

    def cdf(self, x: Array) -> Array:
        return self._tail(x, False)

    def sf(self, x: Array) -> Array:
        return self._tail(x, True)

    def logpdf(self, x: Array) -> Array:
        member, x = np.broadcast_arrays(self._member, x)
        held = self._batch[member] >= 0
        values = {name: pick(v, member[held]) for name, v in self._values.items()}
        logs = np.full(x.shape, np.nan)
        found = log_density(
            abs(self._inverter.kernel), values | {self._inverter.density.variable: x[held]}
        )
        logs[held] = found - self._log_kernel[member[held]]
        return self._completed(logs.ravel(), member.ravel(), NumericLaw.logpdf, x.ravel()).reshape(
            x.shape
        )

    def _tail(self, x: Array, upper: bool) -> Array:
        at_end = (x <= self.lower) | (x >= self.upper)
        found = self._each(
            lambda batch, members, x: batch.tail(members, x, upper),
            NumericLaw.sf if upper else NumericLaw.cdf,
            x,
            done=np.where(at_end, (x <= self.lower) == upper, np.nan),
        )
        return np.minimum(found, 1)

    def _each(
        self,
        together: Callable[..., Array],
        singly: Callable[..., Array],
        *arguments: Any,
        done: Array | None = None,
    ) -> Array:
        """Ask the batches for all that is not `done`, and then the single laws for the rest."""
        member, *arrays = np.broadcast_arrays(self._member, *arguments)
        shape, member, flat = member.shape, member.ravel(), [array.ravel() for array in arrays]
        found = np.full(member.size, np.nan) if done is None else done.ravel()
        label = np.where(np.isnan(found), self._batch[member], -1)
        with np.errstate(all="ignore"):
            for index, batch in enumerate(self._batches):
                here = label == index
                here = slice(None) if here.all() else np.flatnonzero(here)
                found[here] = together(batch, self._place[member[here]], *(a[here] for a in flat))
        return self._completed(found, member, singly, *flat).reshape(shape)

    def _completed(
        self, found: Array, member: np.ndarray, singly: Callable[..., Array], *flat: Array
    ) -> Array:
        missing = np.flatnonzero(np.isnan(found))
        for one, index in groups(member[missing]):
            found[missing[index]] = singly(self._law(one), *(a[missing[index]] for a in flat))
        return found

    def _law(self, member: int) -> NumericLaw:
        law = self._laws.get(member) or self._inverter.single(self._set(member), self._tolerance)
        if len(self._laws) < _KEPT:
            self._laws[member] = law
        return law

    def _set(self, member: int) -> dict[sp.Symbol, float]:
        return {name: float(pick(v, [member])[0]) for name, v in self._values.items()}

    def _vectorise(self, size: int) -> tuple[Array, Array, Array]:
        """Put into batches the members that allow it. Returns their ends and masses."""
        density, values = self._inverter.density, self._values
        factor = sp.Mul(*self._inverter.factors(values))
        found = ScaledWalk({s: Scaled.of(values[s]) for s in factor.free_symbols})(factor)
        (lower, upper), doubts = zip(
            *(bounded(end, values) for end in (density.lower, density.upper)), strict=True
        )
        usable = (lower < upper) & (found.error < 1e-6) & np.isfinite(found.logarithm())
        for end, doubt in zip((lower, upper), doubts, strict=True):
            usable = usable & (
                doubt <= 64 * EPSILON * np.maximum(np.abs(end), np.fmin(upper - lower, 1))
            )
        for members, sign, knots in self._arrangements(size, usable, found.mantissa > 0):
            own = {name: pick(value, members) for name, value in values.items()}
            family = Shifted(self._inverter.structure, sign * self._inverter.kernel, knots, own)
            batch = Batch.of(family, members.size, self._tolerance)
            if self._agrees(batch, members, own):
                self._batch[members] = np.where(batch.held, len(self._batches), -1)
                self._place[members] = np.arange(members.size)
                precise = batch.error <= self._tolerance
                self._log_kernel[members] = np.where(precise, batch.log_mass, np.nan)
                self._log_mass[members] = batch.log_mass
                self.error = max(self.error, np.max(batch.error, where=precise, initial=0) / 2)
                self._batches.append(batch)
        return lower, upper, self._log_mass + found.logarithm()

    def _arrangements(
        self, size: int, usable: Mask, positive: Mask
    ) -> list[tuple[np.ndarray, int, list[sp.Expr]]]:
        """The members that share a sign and an order of knots, with that sign and those knots."""
        density = self._inverter.density
        roots = list(dict.fromkeys(linear_roots(self._inverter.structure, self._inverter.kernel)))
        if density.lower.is_infinite and density.upper.is_infinite:
            roots = roots or [sp.S.Zero]
        if len(roots) > _MAX_KNOTS:
            return []
        lower, upper, *places = (
            evaluate(e, self._values) for e in (density.lower, density.upper, *roots)
        )
        inner: list[Array] = []
        for place in places:
            new = (lower < place) & (place < upper)
            for earlier in inner:
                new = new & (place != earlier)
            inner.append(np.where(new, place, np.nan))
        code = np.int64(1) + positive
        for place in inner:  # each digit is a knot's rank, or 0 if it is left out
            code = code * (_MAX_KNOTS + 1) + sum(other <= place for other in inner)
        found = []
        for label, members in groups(np.broadcast_to(np.where(usable, code, 0), size)):
            if label and members.size > _FEW:
                first = [np.broadcast_to(a, size)[members[0]] for a in (positive, *inner)]
                knots = [roots[i] for i in np.argsort(first[1:]) if not np.isnan(first[1 + i])]
                found.append(
                    (members, 1 if first[0] else -1, [density.lower, *knots, density.upper])
                )
        return found

    def _agrees(self, batch: Batch, members: np.ndarray, own: Mapping[sp.Symbol, Array]) -> bool:
        """Hold the most extreme members against laws of their own, which read the formula fully.

        These are where a short negative stretch or a slow divergence is likeliest, and raise it.
        """
        extremes = {int(f(value)) for value in own.values() for f in (np.argmin, np.argmax)}
        extremes.add(int(np.argmin(np.where(batch.held, batch.lowest, np.inf))))
        tail, upper = np.array([0.02, 0.4, 0.3, 0.02]), np.array([False, False, True, True])
        for place in sorted(extremes):
            tolerance = max(_SPOT_TOLERANCE, self._tolerance)
            law = self._inverter.single(self._set(members[place]), tolerance)
            x = batch.quantile(np.full(4, place), tail, upper)
            slack = tolerance * np.maximum(np.abs(x), np.abs(law.quantile(tail * 0.37, upper) - x))
            if np.any(np.abs(x - law.quantile(tail, upper)) > 4 * slack):
                return False
        return True


def _distinct(values: Values, shape: tuple[int, ...]) -> tuple[dict[sp.Symbol, Array], np.ndarray]:
    """Flat arrays of the sets of values, and which set each element has.

    Repeats are merged only where a sample shows many, because sorting is dear.
    """
    flat = {
        n: np.ravel(v if np.size(v) == 1 else np.broadcast_to(v, shape)) for n, v in values.items()
    }
    columns, size = [column for column in flat.values() if column.size > 1], int(np.prod(shape))
    if not columns:
        return flat, np.zeros(shape, int)
    sample = np.stack([column[:: size // 2048 + 1] for column in columns], axis=1)
    if len(np.unique(sample, axis=0)) > 0.9 * len(sample):
        return flat, np.arange(size).reshape(shape)
    member = np.zeros(size, int)
    for column in columns:
        labels = np.unique(column, return_inverse=True)[1]
        _, first, member = np.unique(member * size + labels, return_index=True, return_inverse=True)
    return {name: pick(column, first) for name, column in flat.items()}, member.reshape(shape)
