"""Settings and cases as YAML for a person to read and edit."""

import io

import msgspec
from ruamel.yaml import YAML


def as_yaml(value: object) -> str:
    """In block style, in the keys' own order, and with no line folded."""
    yaml = YAML(pure=True)
    yaml.width = 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    # By way of JSON, so that structs become mappings and a value that is used twice gets no anchor.
    yaml.dump(msgspec.json.decode(msgspec.json.encode(value)), text := io.StringIO())
    return text.getvalue()
