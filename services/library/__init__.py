"""`calibrant.evaluate` and its types: the engine as a Python program calls it."""
