"""`/mcp`: the caller's actions as tools."""

from fastapi import FastAPI

from sayso.web.services import Services


def add_to(app: FastAPI, services: Services) -> None:
    """Not built yet."""
