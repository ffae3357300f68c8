"""What the services have in common. See docs/architecture.md for the layers."""
