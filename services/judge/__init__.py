"""Has the judge's chain of models score each answer."""
