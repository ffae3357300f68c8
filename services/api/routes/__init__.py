"""The operations of the HTTP API. A handler's docstring is its summary in /openapi.json."""
