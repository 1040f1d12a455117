"""A small record service that speaks the SetSpark contract, and keeps everything in one file."""

from sayso.records.contents import Contents, contents
from sayso.records.server import Service, running

__all__ = ["Contents", "Service", "contents", "running"]
