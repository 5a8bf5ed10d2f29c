"""Evaluating SymPy expressions: in float64, with a bound on the rounding, and in mpmath."""

from derive.arithmetic.powers import guard_powers

guard_powers()
