"""Content hashes that do not depend on key order."""

import hashlib

import msgspec

_canonical = msgspec.json.Encoder(order="sorted")


def digest(value: object) -> str:
    """The SHA-256 of a value's canonical JSON, in hex."""
    return hashlib.sha256(_canonical.encode(value)).hexdigest()
