"""Scorecards and verdicts as people and tools read them."""
