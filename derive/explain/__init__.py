"""Telling a verified solution as the steps that a textbook would print."""
