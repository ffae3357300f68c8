"""Scorecards: rows in, figures out."""
