"""The `calibrant` command, and the only place where services are wired together."""
