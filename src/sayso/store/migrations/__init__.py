"""Alembic migrations. A file's name starts with its four-digit revision."""
