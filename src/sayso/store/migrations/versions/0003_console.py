"""The tables of the console."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "passes",
        sa.Column("hash", Id, primary_key=True),
        sa.Column("purpose", Id, nullable=False),
        sa.Column("person", Id, nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "policies",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("author", Id, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.create_table(
        "checks",
        sa.Column("kind", Id, primary_key=True),
        sa.Column("subject", Id, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("findings", sa.Text(), nullable=False),
    )
