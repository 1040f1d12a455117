"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "claims",
        sa.Column("target", Id, nullable=False),
        sa.Column("system", Id, nullable=False),
        sa.Column("generation", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("ticket", Id, nullable=False),
        sa.Column("spent_at", sa.Double()),
        sa.Column("certain", sa.Boolean()),
        sa.PrimaryKeyConstraint("target", "system", "generation"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "contents",
        sa.Column("owner", Id, nullable=False),
        sa.Column("digest", Id, nullable=False),
        sa.Column("author", Id, nullable=False),
        sa.Column("salt", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "digest"),
    )
    op.create_table(
        "cursors",
        sa.Column("connection", Id, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("connection"),
    )
    op.create_table(
        "deciders",
        sa.Column("person", Id, nullable=False),
        sa.Column("ticket", Id, nullable=False),
        sa.PrimaryKeyConstraint("person", "ticket"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "flags",
        sa.Column("name", Id, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "inbox",
        sa.Column("key", Id, nullable=False),
        sa.Column("kind", Id, nullable=False),
        sa.Column("lane", Id, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("inbox_in_order", "inbox", ["kind", "lane", "at"])
    op.create_table(
        "jobs",
        sa.Column("kind", Id, nullable=False),
        sa.Column("subject", Id, nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("free_at", sa.Double()),
        sa.Column("worker", Id),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("kind", "subject"),
        sqlite_with_rowid=False,
    )
    op.create_index("jobs_by_time", "jobs", ["free_at"])
    op.create_table(
        "keys",
        sa.Column("key", Id, nullable=False),
        sa.Column("owner", Id, nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ledger",
        sa.Column("position", Serial, nullable=False),
        sa.Column("chain", Id, nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("chain", "seq", name="ledger_version"),
    )
    op.create_table(
        "messages",
        sa.Column("owner", Id, nullable=False),
        sa.Column("slot", Id, nullable=False),
        sa.Column("connection", Id, nullable=False),
        sa.Column("channel", Id, nullable=False),
        sa.Column("thread", Id),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("begun_at", sa.Double(), nullable=False),
        sa.Column("message", Id),
        sa.Column("drawn", sa.Text()),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "slot"),
    )
    op.create_index("messages_by_id", "messages", ["message", "channel", "connection"])
    op.create_table(
        "scopes",
        sa.Column("name", Id, nullable=False),
        sa.Column("open_tickets", sa.Integer(), nullable=False),
        sa.Column("cap", sa.Integer(), nullable=False),
        sa.CheckConstraint("open_tickets <= cap", name="scopes_cap"),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "tickets",
        sa.Column("id", Id, nullable=False),
        sa.Column("scope", Id, nullable=False),
        sa.Column("requested_by", Id, nullable=False),
        sa.Column("run_as", Id),
        sa.Column("state", Id, nullable=False),
        sa.Column("needs_attention", sa.Boolean(), nullable=False),
        sa.Column("target", Id),
        sa.Column("thread_on", Id),
        sa.Column("decided_in", sa.Double()),
        sa.Column("closed_at", sa.Double()),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("tickets_by_requester", "tickets", ["requested_by", "id"])
    op.create_index("tickets_by_scope", "tickets", ["scope", "id"])
    op.create_index("tickets_by_state", "tickets", ["state", "scope", "id"])
    op.create_index("tickets_by_target", "tickets", ["target", "id"])
    op.create_index(
        "tickets_wanting_a_target",
        "tickets",
        ["target"],
        sqlite_where=sa.text("state IN ('awaiting_approval', 'approved')"),
        postgresql_where=sa.text("state IN ('awaiting_approval', 'approved')"),
    )
    op.create_index(
        "tickets_needing_attention",
        "tickets",
        ["id"],
        sqlite_where=sa.text("needs_attention = 1"),
        postgresql_where=sa.text("needs_attention"),
    )
    op.create_index(
        "tickets_with_open_threads",
        "tickets",
        ["thread_on"],
        sqlite_where=sa.text("thread_on IS NOT NULL"),
        postgresql_where=sa.text("thread_on IS NOT NULL"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", Id, nullable=False),
        sa.Column("hash", Id, nullable=False),
        sa.Column("person", Id),
        sa.Column("agent", Id),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("hash", name="tokens_by_hash"),
    )
    op.create_table(
        "turns",
        sa.Column("id", Id, nullable=False),
        sa.Column("place", Id, nullable=False),
        sa.Column("message", Id, nullable=False),
        sa.Column("scope", Id, nullable=False),
        sa.Column("requested_by", Id, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("message", "place", name="turns_one_for_a_message"),
    )
    op.create_index("turns_by_place", "turns", ["place", "id"])
    op.create_index("turns_by_requester", "turns", ["requested_by", "id"])
    op.create_index("turns_by_scope", "turns", ["scope", "id"])
    op.create_table(
        "checkpoints",
        sa.Column("number", Serial, primary_key=True, autoincrement=False),
        sa.Column("through", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
    )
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
