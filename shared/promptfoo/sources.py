"""Reading the files that a configuration names, with values typed as promptfoo types them."""

import glob
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.documents import read_document
from calibrant.shared.files.json_reader import sanitized
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.text import MAX_DEPTH, read_text
from calibrant.shared.files.yaml_reader import MAX_YAML
from calibrant.shared.promptfoo.findings import Place, Unsupported

FILE = "file://"
DATA = (".yaml", ".yml", ".json")
_MOST_VALUES = 2_000_000


def is_file(value: object) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def files_named(reference: str, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Only the listed types are opened, which keeps out code, and files of keys such as `.env`."""
    name = reference.removeprefix(FILE)
    if "://" in name or "{{" in name:
        raise Unsupported("only a local file with a fixed name can be read")
    if not (wild := glob.has_magic(name)):
        paths = [folder / name]
    else:
        paths = [folder / each for each in sorted(glob.glob(name, root_dir=folder, recursive=True))]  # noqa: PTH207 (`Path.glob` takes no absolute pattern)
    if wild and not paths:
        raise Unsupported(f"no file matches {excerpt(name)}")
    if any(path.suffix.lower() not in suffixes for path in paths):
        raise Unsupported(f"{excerpt(name)} is not one of {', '.join(suffixes)}; no code is run")
    return paths


def file_named(reference: str, folder: Path, suffixes: tuple[str, ...]) -> Path:
    if glob.has_magic(reference):
        raise Unsupported("a pattern cannot stand for one file")
    return files_named(reference, folder, suffixes)[0]


def text_in(path: Path) -> str:
    return read_text(path, MAX_YAML)


def data_in(path: Path) -> tuple[Any, Place]:
    """Our own reader gives the lines and holds the limits, but to promptfoo `007` is a number."""
    text = text_in(path)
    try:
        if path.suffix.lower() == ".json":
            return sanitized(json.loads(text)), Place.on_line(path, 0)
        problems = Problems()
        document = read_document(path, problems)
        problems.raise_any()
        return sanitized(YAML(typ="safe", pure=True).load(text)), Place(document)
    except (ValueError, YAMLError, RecursionError) as error:
        why = getattr(error, "problem", error)  # The whole error would quote the file.
        raise BadInput(Problem(f"cannot be read: {why}", str(path))) from None


def dereferenced(root: Any, place: Place) -> Any:
    """With each `$ref` into the file itself replaced. Any other stays, for its reader to refuse."""
    count = 0

    def walk(value: Any, depth: int) -> Any:
        nonlocal count
        if (count := count + 1) > _MOST_VALUES or depth > MAX_DEPTH:
            raise BadInput(place.problem("a `$ref` leads back to itself, or repeats too much"))
        if isinstance(value, list):
            return [walk(item, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) == ["$ref"] and (found := _pointed_at(root, value["$ref"])) is not None:
            return walk(found, depth + 1)
        return {key: walk(item, depth + 1) for key, item in value.items()}

    return walk(root, 0)


def _pointed_at(value: Any, pointer: object) -> Any:
    if not str(pointer).startswith("#/"):
        return None
    try:
        for step in str(pointer).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            value = value[int(key) if isinstance(value, list) else key]
    except (LookupError, TypeError, ValueError):
        return None
    return value
