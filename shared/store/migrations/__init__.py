"""Brings a database to today's schema. Safe when several services start at once."""

from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from calibrant.shared.errors import CalibrantError

HEAD = "0001"
"""The newest file in versions/. Knowing it spares an up-to-date store Alembic's import."""
VERSION_TABLE = "calibrant_version"
_LOCK = int.from_bytes(b"calibrnt")


def migrate(db: Connection) -> None:
    # On SQLite the write transaction is itself the lock.
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if inspect(db).has_table(VERSION_TABLE):
        version = db.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
        if version == HEAD:
            return
        if version and version > HEAD:
            raise CalibrantError(
                f"The database has schema {version}, and this Calibrant knows {HEAD} at most. "
                "Upgrade Calibrant."
            )

    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, HEAD)
