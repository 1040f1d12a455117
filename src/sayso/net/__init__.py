"""The one HTTP transport, secrets, and the settings that every connection shares."""
