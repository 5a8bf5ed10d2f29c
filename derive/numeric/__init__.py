"""Numeric inversion of any density: right to the tolerance in both tails, or refused."""

from derive.numeric.inversion import Inverter, numeric_law
from derive.numeric.law import NumericLaw
from derive.numeric.logarithm import bounded_log, log_density

__all__ = ["Inverter", "NumericLaw", "bounded_log", "log_density", "numeric_law"]
