"""Kinds of check and of target that installed packages add."""
