"""Brings a database to today's schema. Safe when several services start at once."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, func, insert, inspect, select

from calibrant.shared.errors import CalibrantError
from calibrant.shared.store import tables

HEAD = "0002"
"""The newest file in versions/. Knowing it spares most starts the import of Alembic."""
VERSION_TABLE = "calibrant_version"

_version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
_LOCK = int.from_bytes(b"calibrnt")


def migrate(db: Connection) -> None:
    # On SQLite the write transaction is itself the lock.
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if not inspect(db).has_table(VERSION_TABLE):
        tables.metadata.create_all(db, checkfirst=False)
        _version.create(db)
        db.execute(insert(_version).values(version_num=HEAD))
    elif (version := db.scalar(select(_version)) or "") < HEAD:
        upgrade(db)
    elif version > HEAD:
        raise CalibrantError(
            f"The database has schema {version}, and this Calibrant knows {HEAD} at most. "
            "Upgrade Calibrant."
        )


def upgrade(db: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, HEAD)
