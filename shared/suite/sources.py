"""The files in a suite's folder that hold an agent's or an environment's code."""

import os
from pathlib import Path

from calibrant.shared.functions import source_file
from calibrant.shared.suite.targets import CommandTarget, PythonTarget, Target


def source_files(target: Target, folder: Path) -> list[Path]:
    """Those that it names itself."""
    if isinstance(target, PythonTarget):
        return [file] if (file := source_file(target.function, folder)) else []
    arguments = target.argv if isinstance(target, CommandTarget) else ()
    named = (folder / argument for argument in arguments if not Path(argument).is_absolute())
    return list(filter(os.path.isfile, named))
