"""Deciding a derivation's claims for the values that a user gives."""
