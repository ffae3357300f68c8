"""Stores finished rows, keeps runs moving, and makes their scorecards."""
