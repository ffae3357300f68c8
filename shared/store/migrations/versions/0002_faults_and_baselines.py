"""Keep the faults of retried rows, and the names of baselines."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "faults",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "baselines",
        sa.Column("suite", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("set_at", sa.Double, primary_key=True),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("set_by", sa.Text),
    )
