"""`compare: math`. Only `equality` and `worker` need the `math` extra."""
