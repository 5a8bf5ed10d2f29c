"""Evaluating SymPy expressions: in float64, with a bound on the rounding, and in mpmath."""
