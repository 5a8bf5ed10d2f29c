"""Uniform draws, a block at a time, so that the work on them stays in the processor's cache."""

from collections.abc import Iterator

import numpy as np

from samplers.law import Array

BLOCK = 2**14
SMALLEST = 2.0**-54  # stands for a draw of 0: the middle of the step that 0 represents


def blocks(count: int, length: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + length, count)) for start in range(0, count, length))


def uniforms(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
    """Draws from the open interval (0, 1)."""
    u = rng.random(shape)
    return np.maximum(u, SMALLEST, out=u)
