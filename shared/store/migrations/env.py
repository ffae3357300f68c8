"""Alembic's entry point. `migrate` hands it a connection that already holds the lock."""

from alembic import context

from calibrant.shared.store.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
