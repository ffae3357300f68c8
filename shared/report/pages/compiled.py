"""Keeps compiled templates beside Python's own bytecode.

Compiling a report's templates would take a sixth of a small run.
"""

from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from calibrant.shared.hashing import digest


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """`module` is the file that sets Jinja's options, which shape the code as a template does."""

    def __init__(self, module: str) -> None:
        made_by = digest((jinja2.__version__, Path(module).read_bytes()))[:12]
        super().__init__(str(Path(cache_from_source(module)).parent), f"%s.{made_by}.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # An installation may be read-only.
            super().dump_bytecode(bucket)
