"""Estimators, in plain Python."""
