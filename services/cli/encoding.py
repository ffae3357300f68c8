"""The command's text is UTF-8, whatever the locale."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from calibrant.shared.errors import BadInput
from calibrant.shared.files.problems import excerpt
from calibrant.shared.files.surrogates import mend_surrogates

_AGAIN = "from calibrant.services.cli.main import main; main()"


def use_utf8() -> None:
    """May replace this process, so it comes before anything else."""
    # In an ASCII locale Python cannot pass `é` in a path, an argument or a variable. Its UTF-8 mode
    # can be chosen only at the start, and the variable takes it to graders and Python agents too.
    if sys.getfilesystemencoding() == "ascii":
        command = [sys.executable, "-P", "-c", _AGAIN, *sys.argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def naming_undecodable() -> Iterator[None]:
    """A path may hold any bytes, so they are refused only where they had to be text."""
    try:
        yield
    except UnicodeEncodeError as error:
        for given in (*sys.argv[1:], str(Path.cwd())):
            if mend_surrogates(given) != given:
                raise BadInput(f"{excerpt(given)} is not in UTF-8. Rename or retype it.") from error
        raise
