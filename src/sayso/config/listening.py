"""The address at which the server listens."""

import re

DEFAULT_LISTEN = "127.0.0.1:8470"


def address(listen: str) -> tuple[str, int]:
    given = re.fullmatch(r"([A-Za-z0-9.:%_\[\]-]+):([0-9]{1,5})", listen.strip())
    if not (given and 0 < int(given[2]) < 65536):
        raise ValueError(f"write `listen` as HOST:PORT, such as {DEFAULT_LISTEN}")
    return given[1].strip("[]"), int(given[2])


def local_url(listen: str) -> str:
    """Where a program on this machine reaches the server."""
    host, port = address(listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
