"""Roots of many functions at once."""

from collections.abc import Callable

import numpy as np

from samplers.law import Array

_SECTIONS = 16
_SETTLED = 1e-9  # Newton's method squares this error in the step that it then takes


def solve_increasing(
    function: Callable[[Array, np.ndarray], tuple[Array, Array]], guess: Array
) -> Array:
    """The root in [-1, 1] of each of several increasing functions whose values are of order 1.

    `function(points, which)` gives the values and slopes of those in the index array `which`.
    Newton's method gives way to bisection wherever it leaves the bracket or is slow.
    """
    roots, which = np.empty(guess.shape), np.arange(guess.size)
    at, low, high = guess, np.full(guess.shape, -1.0), np.ones(guess.shape)
    for attempt in range(120):
        value, slope = function(at, which)
        step = value / slope
        settled = (np.abs(step) <= _SETTLED * np.minimum(slope, 1)) | (value == 0)
        low, high = np.where(value < 0, at, low), np.where(value < 0, high, at)
        newton = np.where(value == 0, at, at - step)
        inside = np.fmin(np.fmax(newton, low), high)
        trusted = (newton == inside) if attempt < 8 or attempt % 2 else False
        at = np.where(settled | trusted, inside, (low + high) / 2)
        roots[which] = at
        going = ~settled & (high - low > 4e-16)
        if not going.any():
            break
        if not going.all():
            which, at, low, high = which[going], at[going], low[going], high[going]
    return roots


def solve_polynomials(powers: Array, target: Array, guess: Array) -> Array:
    """Where in [-1, 1] each column of coefficients, constant first, rises through its target."""

    def residual(at: Array, which: np.ndarray) -> tuple[Array, Array]:
        if which.size == target.size:
            value, slope = value_and_slope(powers, at)
        else:
            value, slope = value_and_slope(powers.take(which, axis=1), at)
        return value - target[which], slope

    return solve_increasing(residual, guess)


def value_and_slope(powers: Array, at: Array) -> tuple[Array, Array]:
    value, slope = powers[-1] * at + powers[-2], powers[-1].copy()
    for coefficient in powers[-3::-1]:
        slope *= at
        slope += value
        value *= at
        value += coefficient
    return value, slope


def narrow(sign: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """A point in each bracket at which `sign` changes, as nearly as it can tell.

    `sign` takes a row of points for each bracket, and gives NaN where it is in doubt.
    """
    rows, shares = np.arange(low.size), np.linspace(0, 1, _SECTIONS + 1)
    for _ in range(24):
        points = low[:, None] + (high - low)[:, None] * shares
        points[:, -1] = high
        signs = sign(points)
        changed = (signs == -signs[:, :1]) | (signs == 0)
        changed[:, -1] = True
        after = np.argmax(changed, axis=1)
        unchanged = (signs == signs[:, :1]) & (np.arange(shares.size) < after[:, None])
        before = np.max(unchanged * np.arange(shares.size), axis=1)
        before = np.where(signs[rows, after] == 0, after, before)
        width, low, high = high - low, points[rows, before], points[rows, after]
        if np.all(np.abs(high - low) >= np.abs(width) / 2):
            break
    return low + (high - low) / 2
