"""Commands on a store that they may read and not write."""

import shutil
import sqlite3
import urllib.request
from contextlib import closing

import pytest

from calibrant.shared.store import Store
from calibrant.shared.store.sqlite_reader import SQLiteReader
from tests.support.gated import Project
from tests.support.read_only import read_only
from tests.support.servers import until

READING = (
    "runs",
    "report latest --csv rows.csv",
    "show latest c1",
    "compare main latest --answers",
    "gate --run latest",
    "baseline list",
)


def stored(cli, url=None):
    """The store's file, once it has a run that is the baseline `main`."""
    path = cli.folder / "the store?#%20" / "calibrant.db"
    cli.env["CALIBRANT_DATABASE_URL"] = url or f"sqlite:///{path}"
    Project(cli, None, count=2).release()
    return path


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_reading_commands_print_the_same_and_writing_ones_call_nobody(cli, stub, request, database):
    stored(cli, request.getfixturevalue("postgres") if database == "postgresql" else None)
    printed = [cli(*command.split(), expect=0).out for command in READING]
    with read_only(cli) as reader:
        assert [reader(*command.split(), expect=0).out for command in READING] == printed
        Project(cli, None, count=2, targets={"paid": stub.target()})
        for command in ("run", "run --resume latest", "baseline set other latest"):
            assert "this has to write to it" in reader(*command.split(), expect=4).err
    assert stub.requests == []


def test_a_server_that_allows_only_reading_is_read_and_refused_at_once(cli, postgres):
    stored(cli, postgres)
    separator = "&" if "?" in postgres else "?"
    cli.env["CALIBRANT_DATABASE_URL"] += f"{separator}default_transaction_read_only=on"
    assert len(cli("runs", "--json", expect=0).json) == 1
    assert "only to read" in cli("run", expect=4).err


@pytest.mark.parametrize("writable", ["folder", "files"])
def test_nothing_is_left_beside_a_store_that_is_partly_writable(cli, writable):
    path = stored(cli)
    with read_only(cli, **{writable: False}) as reader:
        assert len(reader("runs", "--json", expect=0).json) == 1
        assert "cannot be written" in reader("run", expect=4).err
    assert list(path.parent.iterdir()) == [path]


def test_what_is_still_in_the_log_is_read_also_from_a_copy_without_its_index(cli):
    path = stored(cli)
    with closing(sqlite3.connect(path)) as owner:
        owner.execute("SELECT * FROM runs").fetchall()  # From here on, it keeps the log open.
        cli("run", expect=0)
        with read_only(cli) as reader:
            assert len(reader("runs", "--json", expect=0).json) == 2
        shutil.copytree(path.parent, cli.folder / "copy", ignore=shutil.ignore_patterns("*-shm"))
    cli.env["CALIBRANT_DATABASE_URL"] = f"sqlite:///{cli.folder}/copy/{path.name}"
    with read_only(cli) as reader:
        assert len(reader("runs", "--json", expect=0).json) == 2


def test_view_follows_what_the_owner_writes_meanwhile(cli):
    stored(cli)
    out = cli.folder / "view.out"
    with read_only(cli) as reader:
        view = reader.fork(["view", "--no-open"], out, cli.folder / "view.err")
        url = until(out.read_text).strip()
    try:
        later = cli("run", "--json", expect=0).json["run"]
        with urllib.request.urlopen(f"{url}runs/{later}") as page:
            assert later in page.read().decode()
    finally:
        view.kill()


async def test_a_query_that_a_write_overtakes_is_asked_again(tmp_path):
    path, seen = tmp_path / "calibrant.db", []
    await (await Store.open(f"sqlite:///{path}")).close()

    def count(db):
        seen.append(db.exec_driver_sql("SELECT count(*) FROM uploads").scalar())
        if len(seen) == 1:
            with closing(sqlite3.connect(path)) as owner, owner:
                owner.execute("INSERT INTO uploads VALUES ('a', zeroblob(100000))")
        return seen[-1]

    assert (await SQLiteReader(path).read(count), seen) == (1, [0, 1])


def test_folders_are_read_where_no_store_can_be_made(cli):
    Project(cli, None, count=2).scorecard("run", "--out", "out", expect=0)
    (cli.folder / "empty").mkdir()
    cli.env["CALIBRANT_DATABASE_URL"] = f"sqlite:///{cli.folder}/empty/calibrant.db"
    with read_only(cli) as reader:
        assert reader("runs", expect=0).out == "No runs yet.\n"
        assert "answer │ 42" in reader("show", "out", "c1", expect=0).out
        (cli.folder / "empty").chmod(0)
        assert "Permission denied" in reader("runs", expect=4).err


@pytest.mark.parametrize(("version", "words"), [("9999", "Upgrade"), ("0000", "to be migrated")])
def test_a_schema_that_cannot_be_read_as_it_is_is_refused(cli, version, words):
    with closing(sqlite3.connect(stored(cli))) as owner, owner:
        owner.execute("UPDATE calibrant_version SET version_num = ?", [version])
    with read_only(cli) as reader:
        assert words in reader("runs", expect=4).err
