"""The rule engine: integrate by a chain of substitutions, then solve F(x) = u move by move."""
