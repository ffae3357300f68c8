"""Measuring a judge against its reference, and keeping what was measured."""
