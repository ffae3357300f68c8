"""Turns a scorecard into a verdict, and announces it."""
