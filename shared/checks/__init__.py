"""Deterministic checks."""

from calibrant.shared.checks.base import Check
from calibrant.shared.checks.kinds import AnyCheck, parse_check

__all__ = ["AnyCheck", "Check", "parse_check"]
