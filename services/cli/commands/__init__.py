"""One module for each command: read the arguments, call the engine, print."""
