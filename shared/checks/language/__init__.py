"""Reads what an answer says, in English, Spanish and Portuguese. The words are in `NAME.toml`."""
