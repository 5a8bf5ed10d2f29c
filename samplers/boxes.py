"""A density in several variables, as one polynomial on each of a set of boxes.

Every axis is a row of arms. A position runs from 0 to 1 on an even arm and from -1 to 0 on an odd
one, so that floats are dense at the end where something may happen. Call with warnings off.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import logsumexp

from samplers.law import Array

NODES = 20
_MAX_FITS = {2: 6000, 3: 2400}  # by the number of variables
_NARROWEST = 2.0**-200
_PROBES = 6000
_PROBE_DEPTH = math.log(1e8)
_CLIMBING_STEPS = 80
_TOP = 1 - 1e-9
_GOOD_ENOUGH = 1e-7  # below this, an error that has stopped falling is taken for rounding

# The logarithm of the density, given the arms and the positions on each axis. All broadcast.
LogHeight = Callable[[Any, Any], Array]


@dataclass(frozen=True)
class Boxes:
    """One row a box. The Legendre series are scaled so that each begins with its box's mass."""

    arms: np.ndarray
    start: Array
    width: Array
    series: Array


@dataclass(frozen=True)
class Survey:
    """`error` estimates the integral of the absolute error, as a share of the mass."""

    boxes: Boxes
    log_mass: float
    error: float
    worst: tuple[tuple[int, ...], Array]  # the arms and position of the largest error


class _Probes(NamedTuple):
    """Scattered points that crowd towards the ends, to catch what hides between the nodes.

    Some have climbed to a peak. They stand for no volume, unless they tower over all the nodes.
    """

    at: Array
    logs: Array
    log_volumes: Array

    def within(self, start: Array, width: Array) -> "_Probes":
        inside = ((start <= self.at) & (self.at < start + width)).all(axis=1)
        return _Probes(*(column[inside] for column in self))


class _Box(NamedTuple):
    arms: tuple[int, ...]
    start: Array
    width: Array
    probes: _Probes
    series: Array  # in units of exp(unit)
    unit: float
    log_error: float
    axis: int  # along which to halve it


@cache
def gauss() -> tuple[Array, Array]:
    """The nodes in [-1, 1], and the matrix from values at them to Legendre coefficients."""
    nodes = legendre.leggauss(NODES)[0]
    return nodes, np.linalg.inv(legendre.legvander(nodes, NODES - 1))


def basis(local: Array) -> Array:
    """For rows of coordinates in [-1, 1], the rows of all products of Legendre polynomials."""
    products = np.ones((1, 1))
    for column in local.T:
        factors = legendre.legvander(column, NODES - 1)
        products = (products[:, :, None] * factors[:, None]).reshape(len(local), -1)
    return products


def survey(height: LogHeight, arms: Sequence[int], tolerance: float) -> Survey | None:
    """Halve the worst box until the tolerance is met or the budget spent. None if all is zero."""
    boxes = list(_whole_arms(height, arms))
    order, fits, earlier = count(), len(boxes), (len(boxes), math.inf)
    heap = [(-box.log_error, next(order), box) for box in boxes if box.log_error > -np.inf]
    heapq.heapify(heap)
    while heap:
        boxes = [box for *_, box in heap]
        log_mass = logsumexp([box.unit + np.log(max(box.series.flat[0], 0)) for box in boxes])
        error = float(np.exp(logsumexp([box.log_error for box in boxes]) - log_mass))
        if fits >= 2 * earlier[0]:
            if earlier[1] / 2 < error < _GOOD_ENOUGH:
                break
            earlier = fits, error
        if error <= tolerance or fits >= _MAX_FITS[len(arms)] or boxes[0].width.min() < _NARROWEST:
            break
        for _ in range(1 + len(heap) // 16):
            for half in _halves(height, heapq.heappop(heap)[-1]):
                fits += 1
                if half.log_error > -np.inf:
                    heapq.heappush(heap, (-half.log_error, next(order), half))
    if not heap:
        return None
    worst = boxes[0].arms, boxes[0].start + boxes[0].width / 2
    kept = [box for box in boxes if box.unit - log_mass > math.log(1e-6 * tolerance)]
    rows = ((b.arms, b.start, b.width, b.series * np.exp(b.unit - log_mass)) for b in kept)
    found = Boxes(*map(np.array, zip(*rows, strict=True)))
    return Survey(found, float(log_mass), error, worst)


def _whole_arms(height: LogHeight, counts: Sequence[int]) -> Iterator[_Box]:
    rng, cells = np.random.default_rng(0), np.array(list(product(*map(range, counts))))
    shape = len(counts), len(cells), max(_PROBES // len(cells), 64)
    depth = 1 - rng.random(shape)
    depth = np.where(rng.random(shape) < 0.5, depth, np.exp(-_PROBE_DEPTH * depth))
    log_volumes = -np.log(0.5 + 0.5 / (_PROBE_DEPTH * depth)).sum(axis=0) - math.log(shape[-1])
    arms = cells.T[..., None]
    at = depth * (1 - 2 * (arms % 2))
    peaks = climbed(
        lambda to: height(arms, to) + np.log(abs(to)).sum(axis=0), at[..., : shape[-1] // 12]
    )
    at = np.concatenate([at, peaks], axis=-1)
    log_volumes = np.pad(log_volumes, ((0, 0), (0, peaks.shape[-1])), constant_values=-np.inf)
    for cell, *probes in zip(
        cells, at.transpose(1, 2, 0), height(arms, at), log_volumes, strict=True
    ):
        yield _fitted(height, tuple(cell), -1.0 * (cell % 2), np.ones(len(cell)), _Probes(*probes))


def climbed(height: Callable[[Array], Array], at: Array) -> Array:
    """Each point moved uphill by random steps, within its arm. The first index is the axis."""
    rng, best = np.random.default_rng(0), height(at)
    reach = np.full(at.shape[1:], 0.5)
    for _ in range(_CLIMBING_STEPS):
        tried = (at * np.exp(reach * rng.normal(size=at.shape))).clip(-_TOP, _TOP)
        better = (found := height(tried)) > best
        at, best = np.where(better, tried, at), np.where(better, found, best)
        reach = np.minimum(reach * np.where(better, 1.5, 0.8), 1)
    return at


def unbounded(
    height: LogHeight, counts: Sequence[int], near: float, nearer: float
) -> tuple[np.ndarray, Array] | None:
    """The arms and position, if any, at which the mass does not thin out between these depths."""
    rng, shape = np.random.default_rng(0), (len(counts), _PROBES // 2)
    arms = rng.integers(np.array(counts)[:, None], size=shape)
    origin, pace = (
        rng.uniform(0.2, 0.9, shape) * (1 - 2 * (arms % 2)),
        rng.integers(3, size=shape) / 2,
    )
    rays = [origin * depth**pace for depth in (near, nearer)]
    first, last = (height(arms, at) + np.log(abs(at)).sum(axis=0) for at in rays)
    persists = (last > first - 0.01) & (first > -np.inf) & pace.any(axis=0)
    worst = np.argmax(np.where(persists, last, -np.inf))
    return (arms[:, worst], rays[1][:, worst]) if persists.any() else None


def _halves(height: LogHeight, box: _Box) -> Iterator[_Box]:
    step = box.width / 2 * (np.arange(len(box.arms)) == box.axis)
    for start in (box.start, box.start + step):
        width = box.width - step
        yield _fitted(height, box.arms, start, width, box.probes.within(start, width))


def _fitted(
    height: LogHeight, arms: tuple[int, ...], start: Array, width: Array, probes: _Probes
) -> _Box:
    nodes, to_series = gauss()
    logs = height(arms, np.ix_(*(start[:, None] + width[:, None] * (nodes + 1) / 2)))
    top, log_volume = max(logs.max(), probes.logs.max(initial=-np.inf)), np.log(width).sum()
    if top == -np.inf:
        return _Box(arms, start, width, probes, logs, top, top, 0)
    values = np.exp(logs - top)
    series = reduce(lambda tensor, _: np.tensordot(tensor, to_series, (0, 1)), arms, values)
    tails = [abs(np.tensordot(to_series[-2:], values, (1, a))).mean() for a in range(len(arms))]
    error, axis = sum(tails), int(np.argmax(tails))
    if len(probes.at):
        local = 2 * (probes.at - start) / width - 1
        fitted = (basis(local[:, :-1]) @ series.reshape(-1, NODES) * basis(local[:, -1:])).sum(1)
        misses = abs(fitted - np.exp(probes.logs - top))
        towering = np.isinf(probes.log_volumes) & (probes.logs > logs.max() + 2)
        misses *= np.exp(np.minimum(probes.log_volumes - log_volume, 0)) + towering
        if misses.sum() > 10 * error:
            axis = int(np.argmin(abs(probes.at[np.argmax(misses)]) / width))
        error = max(error, misses.sum())
    log_error = np.log(error + 1e-16)
    return _Box(
        arms, start, width, probes, series, top + log_volume, top + log_volume + log_error, axis
    )
