"""Tells from two JSON Schemas whether a reader takes all that a writer may send."""

import math
from dataclasses import dataclass

_LEAST = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_MOST = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


@dataclass(frozen=True)
class Schema:
    """A part of a document, in which its references are looked up."""

    document: dict
    part: dict

    def __getitem__(self, key):
        return Schema(self.document, self.part[key])

    def get(self, key):
        part = self.part.get(key)
        return Schema(self.document, part if isinstance(part, dict) else {})

    def options(self):
        """The shapes that a value may have, with references followed."""
        if "$ref" in self.part:
            found = Schema(self.document, self.document)
            for key in self.part["$ref"].split("/")[1:]:
                found = found[key]
            return found.options()
        if "anyOf" in self.part:
            return [shape for option in self["anyOf"].each() for shape in option.options()]
        return [self]

    def each(self):
        return [self[at] for at in range(len(self.part))]


def refusals(writer, reader, path="$", within=frozenset()):
    """What the writer may send and the reader would refuse, in sentences."""
    if (pair := (id(writer.part), id(reader.part))) in within or not reader.part:
        return []
    found = []
    for shape in writer.options():
        takers = [taker for taker in reader.options() if _is_same_kind(shape, taker)]
        tries = [list(_misfits(shape, taker, path, within | {pair})) for taker in takers]
        kind = shape.part.get("title") or shape.part.get("type") or shape.part.get("enum")
        found += min(tries, key=len, default=[f"{path} may be {kind or 'anything'}"])
    return found


def _is_same_kind(shape, taker):
    if tags := _tags(shape).keys() & _tags(taker).keys():
        return all(_tags(shape)[tag] == _tags(taker)[tag] for tag in tags)
    wanted = _types(taker)
    if "number" in wanted:
        wanted.add("integer")
    return not wanted or set() < _types(shape) <= wanted


def _tags(shape):
    """What tells the members of a union apart: a check's or a target's kind, a message's type."""
    properties = shape.part.get("properties", {})
    values = {name: properties.get(name, {}).get("enum", ()) for name in ("kind", "type")}
    return {name: its[0] for name, its in values.items() if len(its) == 1}


def _types(shape):
    if "enum" in shape.part:
        return {"string" if isinstance(value, str) else "integer" for value in shape.part["enum"]}
    types = shape.part.get("type", [])
    return {types} if isinstance(types, str) else set(types)


def _misfits(writer, reader, path, within):
    sent, taken = writer.part, reader.part
    if "enum" in taken:
        for value in sent.get("enum", ["any value"]):
            if value not in taken["enum"]:
                yield f"{path} may be {value!r}, which is outside a closed set"
    for sign, limits in ((1, _LEAST), (-1, _MOST)):
        for limit in taken.keys() & limits:
            if sign * sent.get(limit, -sign * math.inf) < sign * taken[limit]:
                yield f"{path} may be beyond its {limit} of {taken[limit]}"
    for name in set(taken.get("required", ())) - set(sent.get("required", ())):
        yield f"{path}.{name} may be missing"
    for name in sent.get("properties", ()):
        if name in taken.get("properties", ()):
            field = writer["properties"][name], reader["properties"][name]
            yield from refusals(*field, f"{path}.{name}", within)
        elif taken.get("additionalProperties") is False:
            yield f"{path}.{name} is unknown, and unknown fields are refused"
    for key, place in (("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", " key")):
        if "properties" not in sent and "prefixItems" not in sent:
            yield from refusals(writer.get(key), reader.get(key), path + place, within)
    if "prefixItems" in sent and "prefixItems" in taken:
        for at, item in enumerate(
            zip(writer["prefixItems"].each(), reader["prefixItems"].each(), strict=False)
        ):
            yield from refusals(*item, f"{path}[{at}]", within)
