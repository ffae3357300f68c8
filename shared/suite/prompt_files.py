"""Prompts that are kept in files. Once a suite is loaded, they are text like any other."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Keys, Misfit
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.text import MAX_RECORD, read_text
from calibrant.shared.suite.spec import PromptFile, Suite, Variant

S = TypeVar("S", Suite, Variant)

Locate = Callable[[Keys, str], Path]
"""Gives the file that is named at a place in suite.yaml, or raises `BadInput`."""


def with_prompt_files(spec: Suite, locate: Locate, problems: Problems) -> Suite:
    """The suite with each file's text in its place. One that cannot be read is left unset."""

    def filled(section: S, place: Keys) -> S:
        texts: dict[str, str | None] = {}
        for key in ("system", "prompt"):
            if isinstance(named := getattr(section, key), PromptFile):
                texts[key] = None
                with problems.gathering():
                    texts[key] = _read(locate((*place, key, "file"), named.file))
        return replace(section, **texts)

    variants = {name: filled(each, ("variants", name)) for name, each in spec.variants.items()}
    return replace(filled(spec, ()), variants=variants)


def unread_files(spec: Suite, folder: Path) -> Iterator[Misfit]:
    """Prompts that are only a file's name, where `{file: ...}` was most likely forgotten."""
    sections: dict[Keys, Suite | Variant] = {(): spec}
    sections |= {("variants", name): each for name, each in spec.variants.items()}
    for place, section in sections.items():
        for key in ("system", "prompt"):
            text = getattr(section, key)
            if isinstance(text, str) and os.path.isfile(folder / text.strip()):  # noqa: PTH113
                message = f"the name {excerpt(text.strip())} is sent, and not that file's text"
                yield Misfit((*place, key), message, f"Write `{key}: {{file: {text.strip()}}}`.")


def _read(path: Path) -> str:
    text = read_text(path, MAX_RECORD)
    if not (words := text.rstrip()):
        raise BadInput(Problem("is empty", str(path), remedy="Write the prompt in it."))
    # Editors add and remove line breaks at the end unasked, and that must not void an approval.
    return words + text[len(words) :].partition("\n")[0]
