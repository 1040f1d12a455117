"""Loopback stand-ins for outside systems, with a switch for each fault, and the demo."""
