"""Opening users' files as text, and the limits that they are read under."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.compression import MB, check_gzip, is_gzip

MAX_DEPTH = 64
MAX_RECORD = 16 * MB
TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep"

_SAVE_AS_UTF8 = "Save it as UTF-8 text (in a spreadsheet, as “CSV UTF-8”)."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot be read: {error.strerror or error}"
        raise BadInput(Problem(message, str(path), remedy="Check the path.")) from None


@contextmanager
def open_text(path: Path, limit: int | None = None) -> Iterator[TextIO]:
    """The file as UTF-8, with every line ending read as a newline. `limit` is for a `.gz`."""
    try:
        with reading(path):
            if packed := is_gzip(path):
                check_gzip(path, limit)
            with (gzip.open if packed else open)(path, "rt", encoding="utf-8-sig") as file:
                yield file
    except UnicodeError:
        raise BadInput(Problem("is not in UTF-8", str(path), remedy=_SAVE_AS_UTF8)) from None


def read_text(path: Path, limit: int) -> str:
    """The whole of a file in a format that cannot be streamed."""
    with open_text(path, limit) as file:
        if path.stat().st_size <= limit:
            return file.read()
    message = f"is over the limit of {limit // MB} MB for this format"
    raise BadInput(Problem(message, str(path), remedy="JSONL and CSV can be of any size."))


def read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD + 1), ""), 1):
            if len(line) > MAX_RECORD:
                message = f"the line is over the limit of {MAX_RECORD // MB} MB"
                raise BadInput(Problem(message, str(path), number, remedy="Write a record a line."))
            yield line
