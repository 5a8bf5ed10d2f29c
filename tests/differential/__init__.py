"""Composed formulas at scattered values, held against quadrature that shares no code with derive.

A long run is `cd tests && python -m differential FIRST_SEED FORMULAS SETS_OF_VALUES`.
"""
