"""The database of a deployment."""

import os
import re
import ssl
from typing import Any

import asyncpg
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

from calibrant.shared.store.database import Database, Query, T
from calibrant.shared.store.postgresql_url import BINDING_NOTE, read_url, url_problem
from calibrant.shared.store.tables import metadata

# Any right will do, since an operator may give each service only those that it needs.
_RIGHTS = text("""
    SELECT current_setting('transaction_read_only') = 'on', current_user,
        bool_or(has_table_privilege(to_regclass(name), 'INSERT, UPDATE, DELETE'))
    FROM unnest(CAST(:tables AS text[])) AS name
""")
# `work` is tiny when its statements are planned and full of dead rows soon after, which makes a
# cached sequential scan ruinous; every query here has an index. Behind a pooler no plan is cached.
_PLANNER = {"enable_seqscan": "off", "jit": "off"}
_UNKNOWN_SETTING = "42704"
_BINDING_REMEDY = (
    "Name the server's authority in `sslrootcert`, or write channel_binding=prefer to do without."
)


class PostgreSQL(Database):
    """A pooler may give each transaction another session of the server, shared with strangers.

    So behind one every query is a transaction, with its own settings and no named statement.
    """

    _errors = (DBAPIError, OSError, asyncpg.PostgresError, asyncpg.InterfaceError)

    def __init__(self, url: str) -> None:
        self._address = address = read_url(url, os.environ)
        self.name, self.notes = address.name, address.notes
        self.pooled = bool(address.pooled)
        self._local_settings = _for_transaction(address.settings)
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._connect,
            pool_size=address.connections,
            max_overflow=0,
            pool_timeout=600,
        )
        self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")

    async def _run(self, query: Query[T], *, write: bool) -> T:
        if not self.pooled:
            async with self._engine.begin() if write else self._reader.connect() as db:
                if not self.pooled:  # Connecting may have just found a pooler.
                    return await db.run_sync(query)
        async with self._engine.begin() as db:
            for statement in self._local_settings:
                await db.exec_driver_sql(statement)
            return await db.run_sync(query)

    async def _connect(self) -> Any:
        pooled = self.pooled
        connection = await self._log_in(pooled)
        try:
            if await self._set_up(connection, pooled):
                return connection
        except BaseException as error:
            connection.terminate()
            if getattr(error, "sqlstate", None) == _UNKNOWN_SETTING:
                remedy = "It is neither a parameter of the connection nor a setting of the server."
                raise url_problem(str(error), remedy) from None
            raise
        await connection.close()
        self.pooled = True
        return await self._connect()

    async def _log_in(self, pooled: bool) -> Any:
        address = self._address
        try:
            return await asyncpg.connect(
                address.dsn,
                ssl=address.system_roots or None,
                timeout=address.timeout_s,
                command_timeout=300,
                server_settings=address.startup,
                statement_cache_size=0 if pooled else 100,
            )
        except TimeoutError as error:
            raise TimeoutError(str(error) or "no answer within its `connect_timeout`") from None
        except OSError as error:  # A certificate that is not trusted is a ValueError too.
            is_about_tls = isinstance(error, ssl.SSLError) or "SSL" in str(error)
            if is_about_tls and BINDING_NOTE in self.notes:
                raise ConnectionError(f"{error}\n{BINDING_NOTE} {_BINDING_REMEDY}") from error
            raise
        except asyncpg.ClientConfigurationError as error:
            raise url_problem(str(error)) from None
        except (ValueError, OverflowError, IndexError) as error:
            raise url_problem("is not a valid PostgreSQL URL") from error

    async def _set_up(self, connection: Any, pooled: bool) -> bool:
        """False, with nothing changed, if the session turns out to be a pooler's."""
        if pooled:
            if self._local_settings:  # A wrong one is found here, where it can be explained.
                await connection.execute("; ".join(("BEGIN", *self._local_settings, "ROLLBACK")))
            return True
        statement = _set_config(_PLANNER | self._address.settings, local=False)
        if self._address.pooled is None:
            # A pooler greets its client with a process id of its own making.
            statement += f" WHERE pg_backend_pid() = {connection.get_server_pid():d}"
        return bool(await connection.execute(statement) == "SELECT 1")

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


def _for_transaction(settings: dict[str, str]) -> list[str]:
    """A default for transactions would come too late for the one that sets it."""
    modes = [name for name in settings if re.fullmatch(r"default_transaction_\w+", name)]
    statements = [f"SET LOCAL {n.removeprefix('default_')} = {_quoted(settings[n])}" for n in modes]
    others = {name: value for name, value in settings.items() if name not in modes}
    return [*statements, _set_config(others, local=True)] if others else statements


def _set_config(settings: dict[str, str], *, local: bool) -> str:
    calls = (f"set_config({_quoted(n)}, {_quoted(v)}, {local})" for n, v in settings.items())
    return "SELECT " + ", ".join(calls)


def _quoted(value: str) -> str:
    """A statement with parameters would have to be prepared."""
    return "E'{}'".format(value.replace("\\", "\\\\").replace("'", "''"))
