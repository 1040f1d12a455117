"""Real processes under load, while they and their database are killed, frozen and starved."""
