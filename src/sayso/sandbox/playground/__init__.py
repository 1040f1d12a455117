"""A page on which the demo's visitor plays every part, and breaks things."""

from sayso.sandbox.playground.site import Playground

__all__ = ["Playground"]
