"""Applies the deterministic checks."""
