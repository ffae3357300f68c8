"""The services, and the command that wires them."""
