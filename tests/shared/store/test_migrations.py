import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import insert, text

from calibrant.shared.calibration.history import History
from calibrant.shared.errors import BadInput, CalibrantError, Unavailable
from calibrant.shared.hashing import digest_bytes
from calibrant.shared.store import Store, migrations, tables
from tests.support.cli import Cli
from tests.support.servers import free_port


@pytest.fixture
def postgres_template():
    """Empty, since these tests make the schema."""
    return "DEFAULT"


async def test_the_migrations_give_the_schema_that_the_queries_use(store):
    def differences(db):
        tables.metadata.drop_all(db)
        db.execute(text(f"DELETE FROM {migrations.VERSION_TABLE}"))
        migrations.migrate(db)
        context = MigrationContext.configure(db, opts={"version_table": migrations.VERSION_TABLE})
        return compare_metadata(context, tables.metadata)

    assert await store.database.write(differences) == []


async def test_an_upload_becomes_the_first_version_of_its_suite(store):
    def from_0003(db):
        tables.metadata.drop_all(db)
        db.execute(text(f"DELETE FROM {migrations.VERSION_TABLE}"))
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0003")
        db.execute(insert(tables.uploads).values(name="mine", body=b"{}"))
        migrations.migrate(db)

    await store.database.write(from_0003)
    [first] = await store.suites.versions("mine")
    assert (first.version, first.content, first.pushed_by) == (1, digest_bytes(b"{}"), None)
    assert await store.suites.body("mine", 1) == b"{}"
    assert await store.suites.history("mine", 1) == History()


def test_head_names_the_newest_migration():
    versions = Path(migrations.__file__).with_name("versions").glob("*.py")
    assert max(path.name[:4] for path in versions) == migrations.HEAD


def test_several_processes_may_start_on_an_empty_database(url, tmp_path):
    cli = Cli(tmp_path, CALIBRANT_DATABASE_URL=url)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: cli("runs", "--json"), range(4)))
    assert [(result.out, result.err) for result in results] == [("[]\n", "")] * 4


async def test_a_database_from_a_newer_release_is_refused(store, url):
    newer = text(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '9999'")
    await store.database.write(lambda db: db.execute(newer))
    with pytest.raises(CalibrantError, match="Upgrade Calibrant"):
        await Store.open(url)


async def test_an_absent_server_is_named_without_its_password():
    with pytest.raises(Unavailable, match=r"127\.0\.0\.1") as caught:
        await Store.open(f"postgresql://user:hunter2@127.0.0.1:{free_port()}/db")
    assert "hunter2" not in str(caught.value)


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes\n" * 100)
    with pytest.raises(Unavailable, match=r"notes\.txt"):
        await Store.open(f"sqlite:///{path}")
    assert path.read_text() == "my notes\n" * 100


async def test_a_url_of_another_kind_is_bad_input():
    with pytest.raises(BadInput, match="postgresql://"):
        await Store.open("mysql://localhost/db")


async def test_the_file_that_a_url_named_memory_made_still_opens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    await (await Store.open("sqlite:///:memory:")).close()
    assert (tmp_path / ":memory:").is_file()
    await (await Store.open("sqlite:///:memory:")).close()


async def test_an_old_sqlite_is_refused_before_any_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(Unavailable, match=r"needs SQLite 3\.35 or later.* has 3\.34\.1\. Use"):
        await Store.open(f"sqlite:///{tmp_path}/new/calibrant.db")
    assert list(tmp_path.iterdir()) == []


async def test_a_sqlite_without_json_functions_is_refused(tmp_path, monkeypatch):
    class WithoutJson(sqlite3.Connection):
        def execute(self, statement):
            return super().execute(statement.replace("json_each", "absent"))

    monkeypatch.setattr(sqlite3, "connect", WithoutJson)
    with pytest.raises(Unavailable, match=r"JSON functions.* built without them"):
        await Store.open(f"sqlite:///{tmp_path}/calibrant.db")
