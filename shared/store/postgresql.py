"""The database of a deployment."""

from typing import Any

import asyncpg
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

from calibrant.shared.errors import BadInput
from calibrant.shared.store.database import Database, Query, T
from calibrant.shared.store.tables import metadata

# Any right will do, since an operator may give each service only those that it needs.
_RIGHTS = text("""
    SELECT current_setting('transaction_read_only') = 'on', current_user,
        bool_or(has_table_privilege(to_regclass(name), 'INSERT, UPDATE, DELETE'))
    FROM unnest(CAST(:tables AS text[])) AS name
""")


class PostgreSQL(Database):
    _errors = (DBAPIError, OSError, asyncpg.PostgresError, asyncpg.InterfaceError)

    def __init__(self, url: str) -> None:
        async def connect() -> Any:
            # asyncpg reads the URL itself, so libpq's sslmode and sslrootcert work. `work` is
            # tiny when its statements are planned and full of dead rows soon after, which makes
            # a cached sequential scan ruinous; every query here has an index.
            settings = {"enable_seqscan": "off", "jit": "off", "application_name": "calibrant"}
            try:
                return await asyncpg.connect(
                    url, timeout=10, command_timeout=300, server_settings=settings
                )
            except OSError:  # A certificate that is not trusted is a ValueError too.
                raise
            except ValueError as error:
                raise BadInput("CALIBRANT_DATABASE_URL is not a valid PostgreSQL URL") from error

        self.name = "at " + url.partition("://")[2].rpartition("@")[2].partition("?")[0]
        self._engine = create_async_engine(
            "postgresql+asyncpg://", async_creator=connect, max_overflow=0, pool_timeout=600
        )
        self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")

    async def _run(self, query: Query[T], *, write: bool) -> T:
        async with self._engine.begin() if write else self._reader.connect() as db:
            return await db.run_sync(query)

    def _passing(self, error: BaseException) -> bool:
        # No SQLSTATE means that the server never answered. The classes are: connection,
        # deadlock, resources, shutdown, and read-only during a failover.
        state = getattr(error, "sqlstate", None)
        return not state or state.startswith(("08", "40", "53", "57", "25006"))

    async def why_read_only(self) -> str | None:
        tables = {"tables": list(metadata.tables)}
        refuses, role, may_write = await self.read(lambda db: db.execute(_RIGHTS, tables).one())
        if refuses:
            return "the server allows this connection only to read"
        return f"the role {role} may not write to its tables" if may_write is False else None

    async def close(self) -> None:
        await self._engine.dispose()
