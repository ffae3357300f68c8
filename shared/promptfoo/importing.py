"""Writing an imported suite: all of it, once it is known to load, and over no other file."""

import os
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from calibrant.shared.errors import BadInput, Problem, writing
from calibrant.shared.files.yaml_writer import as_yaml
from calibrant.shared.phrasing import counted
from calibrant.shared.promptfoo.conversion import Converted, convert
from calibrant.shared.suite.loading import load_suite

SKIPPED = "not-imported.txt"
_SHORTEST_SECRET = 12
"""A shorter key is a placeholder such as `none`, which a prompt may well hold."""


def import_suite(config: Path, folder: Path, *, skip_unsupported: bool = False) -> Converted:
    converted = convert(config / "promptfooconfig.yaml" if os.path.isdir(config) else config)  # noqa: PTH112 (`Path.is_dir` raises for a name too long)
    skipped = list(converted.findings.unsupported)
    if not converted.cases:
        nothing = Problem("Nothing was written: a suite needs a provider, a prompt and a test.")
        raise BadInput([*skipped, nothing])
    if skipped and not skip_unsupported:
        summary = f"Nothing was written: {counted(len(skipped), 'thing')} cannot be carried over"
        remedy = "With --skip-unsupported, what each affects is left out."
        raise BadInput([*skipped, Problem(summary, remedy=remedy)])
    if skipped:
        converted.suite["provenance"] += f" Parts were left out: see {SKIPPED}."
    files = _files(converted)
    _refuse_secrets(converted, config)
    _refuse_unloadable(files)
    _write(files, folder)
    return converted


def _files(converted: Converted) -> dict[str, bytes]:
    files = {
        "cases.jsonl": msgspec.json.Encoder().encode_lines(converted.cases),
        "suite.yaml": as_yaml(converted.suite).encode(),
    }
    if skipped := converted.findings.unsupported:
        files[SKIPPED] = "".join(f"{each}\n" for each in skipped).encode(errors="replace")
    return files


def _refuse_secrets(converted: Converted, config: Path) -> None:
    written = msgspec.json.encode([converted.suite, converted.cases])
    for secret in converted.findings.secrets:
        if len(secret) >= _SHORTEST_SECRET and msgspec.json.encode(secret)[1:-1] in written:
            message = "one of its keys is also in a prompt, a test or a setting"
            remedy = "Take it out there, as a suite never holds a secret. Nothing was written."
            raise BadInput(Problem(message, str(config), remedy=remedy))


def _refuse_unloadable(files: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _write(files, Path(scratch))
        try:
            load_suite(Path(scratch))
        except BadInput as error:
            found = [replace(each, file=None, line=None) for each in error.problems]
            raise BadInput(
                [*found, Problem("Nothing was written: the suite would not load.")]
            ) from None


def _write(files: dict[str, bytes], folder: Path) -> None:
    made: list[Path] = []
    with writing(folder):
        if taken := [name for name in (*files, SKIPPED) if os.path.lexists(folder / name)]:
            remedy = "Nothing was written. Choose another folder."
            raise BadInput(Problem("already exists", str(folder / taken[0]), remedy=remedy))
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, content in files.items():
                with (folder / name).open("xb") as file:
                    made.append(folder / name)
                    file.write(content)
        except OSError:
            for path in made:
                path.unlink()
            raise
