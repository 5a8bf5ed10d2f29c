"""Checking a written derivation: page -> claims -> laws and links -> findings -> report."""

from derive.checker.bare import check_claims
from derive.checker.entry import check, check_file
from derive.checker.findings import Counterexample, Finding
from derive.checker.report import Report

__all__ = ["Counterexample", "Finding", "Report", "check", "check_claims", "check_file"]
