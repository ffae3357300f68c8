"""A private PgBouncer in transaction mode, on loopback."""

import getpass
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from deploy.stack.servers import Server, find, free_port
from tests.support.servers import need

# Few sessions, taken in turn, so that a client seldom gets the same one twice running.
_SETTINGS = """
[databases]
* = host={host} port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@contextmanager
def pooler(database_url):
    if os.environ.get("CALIBRANT_TEST_WITHOUT_PGBOUNCER"):
        pytest.skip("PgBouncer could not be installed")
    program = find("pgbouncer", "usr/sbin")
    need(program, "needs PgBouncer: `apt install pgbouncer`")
    server, port = urlsplit(database_url), free_port()
    user = server.username or os.environ.get("PGUSER") or getpass.getuser()
    password = server.password or os.environ.get("PGPASSWORD") or "secret"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "users.txt").write_text(f'"{unquote(user)}" "{unquote(password)}"\n')
        where = {"host": server.hostname, "server_port": server.port or 5432, "port": port}
        (folder / "pgbouncer.ini").write_text(_SETTINGS.format(folder=folder, **where))
        command = [program, folder / "pgbouncer.ini"]
        if os.geteuid() == 0:  # It refuses to run as root.
            command += ["--user", "nobody"]
            for path in (folder, *folder.iterdir()):
                shutil.chown(path, "nobody")
        bouncer = Server(command, port, folder / "pgbouncer.log")
        bouncer.start()
        try:
            yield f"postgresql://{user}:{password}@127.0.0.1:{port}{server.path}"
        finally:
            bouncer.kill()
