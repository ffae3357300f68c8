"""A conversation as each model API takes it, and a model's reply as it is sent back."""
