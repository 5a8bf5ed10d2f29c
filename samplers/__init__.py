"""The arithmetic of sampling, on callables and arrays."""

from samplers.normal import box_muller

__all__ = ["box_muller"]
