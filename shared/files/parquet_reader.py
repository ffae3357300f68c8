"""The rows of a Parquet file, as the values that JSON would hold."""

import datetime
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.compression import MB, check_expansion
from calibrant.shared.files.text import MAX_RECORD, reading

_BATCH_BYTES = 128 * MB
_LEAST_VALUE_BYTES = 4


def read_parquet(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream the rows, each with its number."""
    try:
        with reading(path), path.open("rb") as packed:
            file = pyarrow.parquet.ParquetFile(packed)
            if len(set(names := file.schema_arrow.names)) < len(names):
                raise BadInput(Problem("two columns have one name", str(path)))
            size = _batch_size(path, file)
            _measure_lists(path, packed, file)
            _measure(path, file.iter_batches(size, use_threads=False))
            batches = file.iter_batches(size, use_threads=False)
            yield from enumerate((row for batch in batches for row in _rows(batch)), 1)
    except (pyarrow.ArrowException, ValueError, OverflowError, KeyError) as error:
        message = f"is not a Parquet file that can be read ({error})"
        raise BadInput(Problem(message, str(path), remedy="Fetch or export it again.")) from None


def _batch_size(path: Path, file: Any) -> int:
    """Holds the sizes that the file declares to the limit, and finds how many rows fit at once."""
    expanded, largest = 0, 1
    for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            expanded += max(chunk.total_uncompressed_size, chunk.num_values * _LEAST_VALUE_BYTES)
        largest = max(largest, group.total_byte_size)
    check_expansion(path, path.stat().st_size, expanded)
    return max(8, min(1024, _BATCH_BYTES // largest))


def _measure_lists(path: Path, packed: BinaryIO, file: Any) -> None:
    """One row's list may repeat a large text without end, so these are measured unexpanded."""
    leaves = map(file.schema.column, range(len(file.schema)))
    listed = [c.path for c in leaves if c.max_repetition_level and c.physical_type == "BYTE_ARRAY"]
    coded, expanded = pyarrow.parquet.ParquetFile(packed, read_dictionary=listed), 0
    for group in range(file.metadata.num_row_groups) if listed else ():
        for column in coded.read_row_group(group, listed, use_threads=False).columns:
            expanded += sum(map(_text_size, column.chunks))
            check_expansion(path, path.stat().st_size, expanded)


def _text_size(array: Any) -> int:
    if pyarrow.types.is_dictionary(array.type):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return int(pyarrow.compute.sum(lengths).as_py() or 0)
    if pyarrow.types.is_struct(array.type):
        return sum(map(_text_size, array.flatten()))
    return _text_size(array.values) if pyarrow.types.is_nested(array.type) else int(array.nbytes)


def _measure(path: Path, batches: Iterator[Any]) -> None:
    """A value that many rows share is declared once, so only reading shows the true size."""
    packed, expanded, before = path.stat().st_size, 0, 0
    for batch in map(_spelled_out, batches):
        expanded += batch.nbytes
        check_expansion(path, packed, expanded)
        for row in range(len(batch)) if batch.nbytes > MAX_RECORD else ():
            if batch.slice(row, 1).nbytes > MAX_RECORD:
                message = f"the row is over the limit of {MAX_RECORD // MB} MB"
                raise BadInput(Problem(message, str(path), before + row + 1))
        before += len(batch)


def _spelled_out(batch: Any) -> Any:
    columns = []
    for column in batch.columns:
        if pyarrow.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if pyarrow.types.is_float32(column.type):  # Or 0.1 would be 0.10000000149011612.
            column = column.cast(pyarrow.string()).cast(pyarrow.float64())
        columns.append(column)
    return pyarrow.record_batch(columns, names=batch.schema.names)


def _rows(batch: Any) -> Iterator[dict[str, Any]]:
    return map(_plain, _spelled_out(batch).to_pylist(maps_as_pydicts="strict"))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
