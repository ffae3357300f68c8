"""How rows move between services: at least once, stored once, paid once."""
