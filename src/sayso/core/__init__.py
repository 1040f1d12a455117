"""The rules. Nothing in this package does I/O."""
