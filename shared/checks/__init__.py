"""Deterministic checks."""

from calibrant.shared.checks.base import Check

AnyCheck = Check
