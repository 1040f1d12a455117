"""`sayso demo`: the real server against the stand-ins, in three stories."""
