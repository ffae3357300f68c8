"""`calibrant plugins`."""

from calibrant.services.cli.options import AsJson
from calibrant.services.cli.printing import note, print_json, print_table


def plugins(as_json: AsJson = False) -> None:
    """List the kinds of check and target that installed packages add."""
    from calibrant.services.engine.plugins import installed_plugins

    found = installed_plugins()
    if as_json:
        print_json(found)
    elif found.plugins:
        lines = (
            (p.kind, p.group, p.package, "(unusable)" if p.problem else ", ".join(p.options))
            for p in found.plugins
        )
        print_table(("kind", "entry point", "package", "options"), lines)
        for problem in dict.fromkeys(p.problem for p in found.plugins if p.problem):
            note(f"warning: {problem}")
    else:
        print("No plug-ins are installed.")
