"""Tables, migrations, the group commit and queries, for SQLite and PostgreSQL alike."""
