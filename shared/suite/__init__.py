"""Suites: their types, and reading them from the files that users write."""
