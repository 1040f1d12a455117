"""The HTTP API, the MCP endpoint and the console."""
