"""Add whose waiting traces are whose."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "trace_keys",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("suite", sa.Text, nullable=False),
    )
