"""`/mcp`: the caller's actions as tools."""

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from sayso.web.services import Services

PATH = "/mcp"


def client_snippet(url: str, token: str = "YOUR_TOKEN") -> str:
    """What to paste into an MCP client's settings. `url` is where Sayso is reached."""
    server = {
        "type": "http",
        "url": url.rstrip("/") + PATH,
        "headers": {"Authorization": f"Bearer {token}"},
    }
    return json.dumps({"mcpServers": {"sayso": server}}, indent=2)


def add_to(app: "FastAPI", services: "Services") -> None:
    from sayso.web.mcp.endpoint import Endpoint  # `sayso init` needs only the snippet.

    app.add_route(PATH, Endpoint(services).post, ["POST"], include_in_schema=False)
