"""Brings a database to today's schema. Safe when several services start at once."""

import threading
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, func, insert, inspect, select

from calibrant.shared.errors import CalibrantError
from calibrant.shared.store import tables

HEAD = "0006"
"""The newest file in versions/. Knowing it spares most starts the import of Alembic."""
_READABLE = ("0001", "0002", "0003", "0004", "0005", HEAD)
"""Schemas whose runs can be read as they are. Later ones have only added tables."""
VERSION_TABLE = "calibrant_version"

_version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
_LOCK = int.from_bytes(b"calibrnt")
_alembic = threading.Lock()  # It keeps the migration under way in module variables.


def migrate(db: Connection) -> None:
    # On SQLite the write transaction is itself the lock.
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if (version := version_of(db)) is None:
        tables.metadata.create_all(db, checkfirst=False)
        _version.create(db)
        db.execute(insert(_version).values(version_num=HEAD))
    elif version < HEAD:
        upgrade(db)
    else:
        _refuse_newer(version)


def version_of(db: Connection) -> str | None:
    """None for a database that holds no store."""
    if not inspect(db).has_table(VERSION_TABLE):
        return None
    return db.scalar(select(_version)) or ""


def is_readable(version: str | None) -> bool:
    """Without being migrated."""
    _refuse_newer(version or "")
    return version in _READABLE


def _refuse_newer(version: str) -> None:
    if version > HEAD:
        raise CalibrantError(
            f"The database has schema {version}, and this Calibrant knows {HEAD} at most. "
            "Upgrade Calibrant."
        )


def upgrade(db: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _alembic:
        command.upgrade(config, HEAD)
