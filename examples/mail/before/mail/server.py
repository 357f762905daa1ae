"""Stands in for a mail server that turns away one connection in three."""

import secrets


def deliver(message: str) -> str:
    if secrets.randbelow(3) == 0:
        raise ConnectionError("the server is busy")
    return f"queued {len(message)} bytes"
