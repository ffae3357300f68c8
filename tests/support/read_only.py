"""A store that a command may read and not write, even when the tests run as root."""

import copy
from contextlib import contextmanager
from pathlib import Path

from tests.support.forks import UNPRIVILEGED
from tests.support.servers import sql


@contextmanager
def read_only(cli, *, folder=True, files=True):
    """A `Cli` like the one given, for which its store is read-only while this lasts."""
    reader, url = copy.copy(cli), cli.env["CALIBRANT_DATABASE_URL"]
    reader.env = cli.env | {UNPRIVILEGED: "1"}
    if url.startswith("sqlite:///"):
        path = Path(url.removeprefix("sqlite:///"))
        locked = [path.parent] * folder + [*path.parent.glob(f"{path.name}*")] * files
        modes = {each: each.stat().st_mode for each in locked}
        try:
            for each, mode in modes.items():
                each.chmod(mode & ~0o222)
            yield reader
        finally:
            for each, mode in modes.items():
                each.chmod(mode)
    elif sql(url, "SHOW is_superuser")[0][0] == "on":
        reader.env["CALIBRANT_DATABASE_URL"] += f"{'&' if '?' in url else '?'}role=pg_read_all_data"
        yield reader
    else:  # It may not make a role, so it gives up its own rights.
        rights = "INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public"
        sql(url, f"REVOKE {rights} FROM CURRENT_USER")
        yield reader
        sql(url, f"GRANT {rights} TO CURRENT_USER")
