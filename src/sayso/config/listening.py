"""The address at which the server listens."""

DEFAULT_LISTEN = "127.0.0.1:8470"


def address(listen: str) -> tuple[str, int]:
    host, _, port = listen.strip().rpartition(":")
    if not (host and port.isascii() and port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError(f"write `listen` as HOST:PORT, such as {DEFAULT_LISTEN}")
    return host.strip("[]"), int(port)


def local_url(listen: str) -> str:
    """Where a program on this machine reaches the server."""
    host, port = address(listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
