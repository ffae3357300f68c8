"""Turns a promptfoo configuration into a suite. Nothing that the files name is ever run."""
