"""Wiring the console."""

from fastapi import FastAPI

from sayso.app.wiring import Sayso
from sayso.config.reader import Config


def add_console(app: FastAPI, config: Config, sayso: Sayso) -> None:
    """Not built yet."""
