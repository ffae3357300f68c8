"""Connections to a real PostgreSQL, direct and through a real PgBouncer."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from socket import create_server

import asyncpg
import pytest
from sqlalchemy import text

from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.store import Store, migrations, tables
from tests.support.cli import Cli
from tests.support.pushing import push


@pytest.fixture(params=["postgres", "pgbouncer"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def postgres_template():
    """Empty, since these tests make the schema."""
    return "DEFAULT"


@asynccontextmanager
async def opened(url, **options):
    store = await Store.open(url, patience_s=0, **options)
    try:
        yield store
    finally:
        await store.close()


async def value(store, expression):
    return await store.database.read(lambda db: db.scalar(text(f"SELECT {expression}")))


async def test_the_parameters_of_hosted_services_are_accepted(server):
    for query in (
        "sslmode=prefer&channel_binding=prefer&connect_timeout=15",
        "supa=base-pooler.x&pgbouncer=true&connection_limit=1",
        "schema=public&pool_timeout=0&statement_cache_size=0",
        "gssencmode=disable&keepalives=1&target_session_attrs=read-write&client_encoding=utf8",
    ):
        async with opened(f"{server.replace('postgresql', 'postgres', 1)}?{query}") as store:
            await push(store, query, b"hello")
            assert await store.suites.body(query, 1) == b"hello"


async def test_settings_hold_for_every_query(server):
    query = "application_name=evals&lock_timeout=7s&options=-c%20my.note%3Dit's%5C%5C:here%25"
    async with opened(f"{server}?{query}") as store:
        names = ("application_name", "lock_timeout", "my.note") * 4
        found = await asyncio.gather(*(value(store, f"current_setting('{n}')") for n in names))
    assert found == ["evals", "7s", "it's\\:here%"] * 4


async def test_a_parameter_that_nobody_knows_is_bad_input(server):
    with pytest.raises(BadInput, match=r"CALIBRANT_DATABASE_URL: .*colour"):
        await Store.open(f"{server}?colour=blue")


async def test_a_url_that_asks_only_to_read_cannot_write(server):
    async with opened(server):
        url = f"{server}?options=-c%20default_transaction_read_only%3Don"
    async with opened(url, reading=True) as store:
        with pytest.raises(Unavailable, match="read-only"):
            await push(store, "name", b"hello")


async def test_the_tables_go_in_the_schema_that_is_named(server):
    async with opened(server) as usual:
        await usual.database.write(lambda db: db.execute(text('CREATE SCHEMA "Evals"')))
        async with opened(f"{server}?schema=Evals") as store:
            await push(store, "name", b"hello")
        assert await value(usual, 'count(*) FROM "Evals".suite_versions') == 1
        assert await value(usual, "count(*) FROM suite_versions") == 0


async def test_a_direct_connection_keeps_its_statements_and_its_planner_settings(postgres):
    async with opened(postgres) as store:
        assert await value(store, "count(*) FROM pg_prepared_statements") > 1
        assert await value(store, "current_setting('enable_seqscan')") == "off"
        assert await value(store, "current_setting('jit')") == "off"


async def test_nothing_is_left_in_a_poolers_sessions(pgbouncer):
    state = """SELECT pg_backend_pid(), current_setting('lock_timeout'),
        current_setting('enable_seqscan'), current_setting('jit'),
        (SELECT count(*) FROM pg_prepared_statements),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""

    async def states():
        """Of all three sessions, as strangers find them."""
        strangers = [await asyncpg.connect(pgbouncer, statement_cache_size=0) for _ in range(3)]
        for stranger in strangers:
            await stranger.execute("BEGIN")
        found = {tuple(await stranger.fetchrow(state)) for stranger in strangers}
        for stranger in strangers:
            await stranger.execute("COMMIT")
            await stranger.close()
        return found

    before = await states()
    async with opened(f"{pgbouncer}?lock_timeout=7s") as store:
        # asyncpg looks up an array's type, and changes `jit` while it does.
        total = text("SELECT cardinality(CAST(:n AS bigint[])), pg_backend_pid()")
        used = await asyncio.gather(
            *(
                store.database.read(lambda db: db.execute(total, {"n": [1]}).one())
                for _ in range(30)
            )
        )
        assert len(set(used)) > 1
        assert await states() == before


def test_several_processes_may_migrate_through_a_pooler(pgbouncer, tmp_path):
    cli = Cli(tmp_path, CALIBRANT_DATABASE_URL=pgbouncer)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: cli("runs", "--json"), range(4)))
    assert [(result.out, result.err) for result in results] == [("[]\n", "")] * 4


async def test_every_migration_runs_through_a_pooler(pgbouncer):
    def from_nothing(db):
        tables.metadata.drop_all(db)
        db.execute(text(f"DELETE FROM {migrations.VERSION_TABLE}"))
        migrations.migrate(db)

    async with opened(pgbouncer) as store:
        await store.database.write(from_nothing)
        assert await store.database.read(migrations.version_of) == migrations.HEAD


async def test_connect_timeout_ends_the_wait_for_a_silent_server():
    with create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/app?connect_timeout=0.05"
        with pytest.raises(Unavailable, match="no answer within its `connect_timeout`"):
            await Store.open(url)


def test_the_command_says_which_parameters_have_no_effect(postgres, tmp_path):
    cli = Cli(tmp_path, CALIBRANT_DATABASE_URL=f"{postgres}?keepalives=1")
    assert "no effect: keepalives" in cli("runs", expect=0).err


async def test_traces_are_found_by_id_before_the_planner_has_statistics(postgres):
    markers = """INSERT INTO traces (monitor, trace, state, step, size, first_at, seen_at,
        claimed_until) SELECT 'live', md5(n::text), 2, 0, 0, 0, 0, 0
        FROM generate_series(1, 30000) n"""
    wanted = ", ".join(f"md5('{n}')" for n in range(1, 257))
    query = f"EXPLAIN SELECT * FROM traces WHERE monitor = 'live' AND trace IN ({wanted})"
    async with opened(postgres) as store:
        await store.database.write(lambda db: db.exec_driver_sql(markers))
        plan = await store.database.read(lambda db: db.exec_driver_sql(query).scalars().all())
    assert any("Index Cond" in line and "trace = ANY" in line for line in plan), plan
