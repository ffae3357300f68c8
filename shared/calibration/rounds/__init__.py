"""Rounds of labelling in the browser: what was drawn, who has which item, and what they gave."""
