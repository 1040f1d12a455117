"""The tables of the console."""

from sqlalchemy import Column, Double, Integer, Table, Text

from sayso.store.schema import Id, metadata

# Secrets that stand for a person for a while: sessions, sign-in links and linking codes.
passes = Table(
    "passes",
    metadata,
    Column("hash", Id, primary_key=True),
    Column("purpose", Id, nullable=False),
    Column("person", Id, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# Of two saves that start from one version, only one adds the next number.
policies = Table(
    "policies",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
    Column("author", Id, nullable=False),
    Column("at", Double, nullable=False),
    Column("summary", Text, nullable=False),
    Column("document", Text, nullable=False),
)

# The latest result of each check that is too slow to make while a page waits.
checks = Table(
    "checks",
    metadata,
    Column("kind", Id, primary_key=True),
    Column("subject", Id, primary_key=True),
    Column("at", Double, nullable=False),
    Column("findings", Text, nullable=False),
)
