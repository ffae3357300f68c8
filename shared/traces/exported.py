"""Reads the files of a collector's file exporter."""

import gzip
import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO

import msgspec

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.compression import check_gzip, is_gzip
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.surrogates import mend_json
from calibrant.shared.files.text import open_text, reading
from calibrant.shared.traces.otlp import Export, from_json, from_protobuf

_ZSTD = b"\x28\xb5\x2f\xfd"
_FRAMED = re.compile(rb"[\x00-\x08]...\n", re.DOTALL)
"""Four bytes of length, and the tag of `resource_spans`."""
_OTHER_SIGNALS = {"resourceMetrics", "resourceLogs", "resourceProfiles"}
_BETWEEN = re.compile(r"[\s,\[\]]*")
_STILL_WRITTEN = "If the collector is still writing the file, import a rotated one or a whole copy."
_keys_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def exports_in(path: Path, problems: Problems) -> Iterator[Export | None]:
    """None stands for an export of metrics or logs. A bad line is added to `problems`."""
    with problems.gathering():
        with reading(path):
            if is_gzip(path):
                check_gzip(path, None)
            with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
                head = file.read(8)
                if _ZSTD in (head[:4], head[4:]):
                    remedy = "Take `compression` out of the exporter's settings."
                    raise BadInput(Problem("is compressed with zstd", str(path), remedy=remedy))
                if _FRAMED.match(head):
                    file.seek(0)
                    yield from _frames(path, file)
                    return
        for line, text in _documents(path):
            try:
                yield _export(text)
            except BadInput as error:
                hint = None if text.endswith("}") else _STILL_WRITTEN
                problems.add(Problem(str(error), str(path), line, remedy=hint))


def _frames(path: Path, file: IO[bytes] | gzip.GzipFile) -> Iterator[Export]:
    for number in count(1):
        if not (prefix := file.read(4)):
            return
        size = int.from_bytes(prefix, "big")
        if len(prefix) < 4 or len(body := file.read(size)) < size:
            message = f"export {number} is cut short"
            raise BadInput(Problem(message, str(path), remedy=_STILL_WRITTEN))
        try:
            yield from_protobuf(body)
        except BadInput as error:
            raise BadInput(Problem(f"export {number}: {error}", str(path))) from None


def _documents(path: Path) -> Iterator[tuple[int, str]]:
    """A line has no limit, since a collector puts a whole batch on one."""
    with open_text(path) as file:
        is_first = True
        for number, line in enumerate(file, 1):
            if not (text := line.strip()):
                continue
            if is_first and (text.startswith("[") or text.endswith(("{", "["))):
                yield from _spread(path, line + file.read(), number)
                return
            is_first = False
            yield number, text


def _spread(path: Path, text: str, first_line: int) -> Iterator[tuple[int, str]]:
    """Documents of several lines each, in a list or one after another."""
    start, end, line = 0, 0, first_line
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
        except json.JSONDecodeError as error:
            where = first_line + error.lineno - 1
            raise BadInput(Problem(f"is not valid JSON: {error.msg}", str(path), where)) from None
        except (RecursionError, ValueError) as error:
            raise BadInput(Problem(f"cannot be read: {error}", str(path), line)) from None
        yield line, text[start:end]


def _export(text: str) -> Export | None:
    export = from_json(text := mend_json(text))
    if export.spans or export.invalid:
        return export
    keys = _keys_of(text).keys()
    if not keys or "resourceSpans" in keys:
        return export
    if keys & _OTHER_SIGNALS:
        return None
    raise BadInput("This is no OTLP export of traces, since it has no `resourceSpans`.")
