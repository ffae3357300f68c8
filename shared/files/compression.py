"""The limits on what a compressed file may grow to. They hold before any of it is parsed."""

import gzip
import zlib
from pathlib import Path

from calibrant.shared.errors import BadInput, Problem

MB = 1 << 20
MAX_RATIO = 200
ANY_RATIO_UP_TO = 32 * MB


def check_expansion(path: Path, packed: int, expanded: int, limit: int | None = None) -> None:
    """The ratio is what stops a bomb in a format that is streamed, and so has no `limit`."""
    if limit is not None and expanded > limit:
        message = f"is over the limit of {limit // MB} MB for this format, once expanded"
        raise BadInput(Problem(message, str(path), remedy="JSONL and CSV can be of any size."))
    if expanded > max(ANY_RATIO_UP_TO, packed * MAX_RATIO):
        message = (
            f"is over the limit for a compressed file: it expands past {ANY_RATIO_UP_TO // MB} MB, "
            f"to more than {MAX_RATIO} times its size"
        )
        remedy = "If you trust it, save it as JSONL or CSV with no compression."
        raise BadInput(Problem(message, str(path), remedy=remedy))


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def check_gzip(path: Path, limit: int | None) -> None:
    """Expand the file once and keep nothing, which is far quicker than parsing up to a limit."""
    expanded = 0
    try:
        with path.open("rb") as packed, gzip.open(packed) as file:
            while chunk := file.read(MB):
                expanded += len(chunk)
                check_expansion(path, packed.tell(), expanded, limit)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        remedy = "Fetch it again. If it is unpacked already, take `.gz` off its name."
        message = f"is not a whole gzip file ({error})"
        raise BadInput(Problem(message, str(path), remedy=remedy)) from None
