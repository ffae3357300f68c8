"""The code of an environment or a user decides what cases mean, so it counts as a prompt does."""

from pathlib import Path

from msgspec.structs import replace

from calibrant.shared.callables import Callables
from calibrant.shared.checks.imports import with_imports
from calibrant.shared.hashing import digest, digest_bytes
from calibrant.shared.suite.environment import PythonEnvironment
from calibrant.shared.suite.sources import source_files
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import PythonTarget


def with_environment_code(spec: Suite, folder: Path, callables: Callables) -> Suite:
    """The hash is of the bytes but for line endings, which no version of Python can change.

    A function that was handed over has no file, and counts by its fingerprint.
    """
    if spec.environment is None:
        return spec
    files = with_imports(source_files(spec.environment.as_target(), folder), folder)
    hashes = sorted(digest_bytes(b"\n".join(file.read_bytes().splitlines())) for file in files)
    if isinstance(spec.environment, PythonEnvironment) and spec.environment.function in callables:
        hashes = [callables.fingerprint(spec.environment.function).digest]
    code = digest(hashes)[:16] if hashes else None
    return replace(spec, environment=replace(spec.environment, code=code))


def with_user_code(spec: Suite, callables: Callables) -> Suite:
    """Every function that is handed over as the user has the same reference."""
    if spec.user is None:
        return spec
    model, code = spec.user.model, None
    if isinstance(model, PythonTarget) and model.function in callables:
        code = callables.fingerprint(model.function).digest[:16]
    return replace(spec, user=replace(spec.user, code=code))
