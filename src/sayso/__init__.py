"""An approval gate between those who ask for a change and the system that would make it."""
