"""The arithmetic of sampling, on callables and arrays."""
