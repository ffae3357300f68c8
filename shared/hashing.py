"""Content hashes."""

import hashlib

import msgspec

_canonical = msgspec.json.Encoder(order="sorted")


def digest(value: object) -> str:
    """The SHA-256 of a value's JSON, in hex. The order of keys does not matter."""
    return digest_bytes(_canonical.encode(value))


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
