"""SetSpark records. Every path, body and code of the service is in `contract`."""

from sayso.connectors.setspark.settings import Local, Settings

__all__ = ["Local", "Settings"]
