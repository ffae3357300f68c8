"""What a person can ask for. The command and the library both call it."""
