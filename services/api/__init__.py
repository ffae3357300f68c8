"""Takes requests over AMQP and HTTP, and serves the results."""
