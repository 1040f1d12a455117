"""The tables of the audit."""

from sqlalchemy import BigInteger, Column, Table, Text

from sayso.store.schema import Serial, metadata

# Of two processes that sign at once, only one adds the next number.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("number", Serial, primary_key=True, autoincrement=False),
    Column("through", BigInteger, nullable=False),  # A position in the ledger.
    Column("body", Text, nullable=False),
    Column("signature", Text, nullable=False),
)
