"""The parts of a recording's line that may still be as a provider or a framework wrote them."""

from contextlib import suppress

import msgspec

from calibrant.shared.chat_reader import call_parts
from calibrant.shared.files.records import Record
from calibrant.shared.rows import Usage
from calibrant.shared.usage import OWN_NAMES, SplitUsage, read_usage, without_split

_USAGE_FIELDS = frozenset(Usage.__struct_fields__)


def put_in_own_names(record: Record) -> None:
    """What cannot be read is left as it is, for the error that names its place."""
    if "case_hash" not in record:
        # Many tools write this key. Reading any but a run's own would change recordings' hashes.
        record.pop("finish_reason", None)
    if isinstance(calls := record.get("tool_calls"), list):
        with suppress(LookupError, TypeError, AttributeError):
            parts = map(call_parts, calls)
            record["tool_calls"] = [{"name": name, "arguments": given} for name, given in parts]
    counts = record.get("usage")
    if not isinstance(counts, dict) or counts.keys() <= _USAGE_FIELDS:
        return
    usage, unread, off_list = read_usage(counts)
    # Beside our own names, a strange one is more likely a slip than another tool's.
    if usage and (_USAGE_FIELDS.isdisjoint(counts) or counts.keys() <= OWN_NAMES):
        record["usage"] = msgspec.to_builtins(without_split(usage))
        if isinstance(usage, SplitUsage):
            record["cache_write_1h"] = usage.cache_write_1h
        if off_list:
            record["unpriced"] = off_list
    elif unread:
        record["usage"], record["unknown_fields"] = None, list(unread)
