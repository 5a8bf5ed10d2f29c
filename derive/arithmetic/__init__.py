"""Evaluating SymPy expressions: in float64, with a bound on the rounding, and in mpmath."""

from derive.arithmetic.powers import leave_high_roots_alone

leave_high_roots_alone()
