"""Any JSON API, through requests that the operator declares. Callers supply arguments only."""

from sayso.connectors.http.settings import Settings

__all__ = ["Settings"]
