"""Imported by the process that `forks.py` forks, to do once what each command would do again.

Only what depends on no folder, variable or argument belongs here. `release_forks.py` runs this
on each release too.
"""

import contextlib
import gc
import importlib
import pkgutil

LIBRARIES = (
    *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "uvloop"),
    *("rich.progress", "typer._click.decorators", "typer.rich_utils"),
)
"""Those that are imported only on first use."""

LEFT_OUT = (
    # A test looks for these to see which process graded.
    "calibrant.shared.checks.language",
    # Only Alembic can run these.
    "calibrant.shared.store.migrations",
    # Few commands need these, and their libraries are large.
    "calibrant.shared.checks.maths",
    "calibrant.shared.environments.mcp",
    "calibrant.shared.files.parquet_reader",
)


def import_all(name):
    module = importlib.import_module(name)
    for inner in pkgutil.iter_modules(getattr(module, "__path__", ()), f"{name}."):
        if inner.name not in LEFT_OUT:
            import_all(inner.name)


def compile_patterns():
    for thing in gc.get_objects():
        if type(thing).__module__ == "calibrant.shared.checks.lazy":
            thing.search("")


def compile_pages():
    from calibrant.shared.report.pages.views import _environment

    for pages in (_environment(False), _environment(True)):
        for name in pages.list_templates(["html"]):
            pages.get_template(name)


def read_annotations():
    """msgspec keeps on each struct what it makes of them."""
    import msgspec

    for thing in gc.get_objects():
        if type(thing) is msgspec.StructMeta and thing.__module__.startswith("calibrant."):
            with contextlib.suppress(TypeError, NameError):  # Not every struct can be decoded.
                msgspec.json.Decoder(thing)


def build_command():
    """Typer makes it from signatures, and its newer versions add a validator to each option."""
    from typer.main import get_command

    from calibrant.services.cli import main

    built = get_command(main.application())
    main.application = lambda *_: built
    for command in built.commands.values():
        for option in command.params:
            if hasattr(option, "get_runtime_param"):
                option.get_runtime_param()


gc.disable()
for package in ("calibrant.client", "calibrant.services", "calibrant.shared"):
    import_all(package)
for library in LIBRARIES:
    with contextlib.suppress(ModuleNotFoundError):  # An older version may not have it.
        importlib.import_module(library)
compile_patterns()
compile_pages()
read_annotations()
build_command()
gc.freeze()  # Or each fork walks, and so copies, all that was imported.
gc.enable()
