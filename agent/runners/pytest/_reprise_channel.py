"""One arm's line to its slot, and the forking of a child for each request.

proto/pytest.proto defines the messages.
"""

from __future__ import annotations

import atexit
import gc
import sys

# Bound now, because a test may leave any of these patched.
from base64 import b64decode
from json import JSONDecoder, JSONEncoder
from os import _exit, fork, fsdecode, getpid, read, set_inheritable, write
from typing import Any, NoReturn

from _reprise_clocks import reap

Request = dict[str, Any]

LEAVE = b"{}\n"
LAST = b'"last":true}\n'
EXITED = b'{"kind":"EXITED","depth":%d,"wait_status":%d,"peak_memory_bytes":%d}\n'

_encode = JSONEncoder().encode
_decode = JSONDecoder().decode


def text_of(field: str) -> str:
    """A `bytes` field as a path, argument or variable."""
    return fsdecode(b64decode(field))


def valid(text: str) -> str:
    """Without lone surrogates, which a message cannot hold."""
    return text.encode(errors="backslashreplace").decode()


class Channel:
    def __init__(self, fd: int) -> None:
        set_inheritable(fd, False)
        self.fd = fd
        self.depth = 0
        self.pid = getpid()

    def send(self, kind: str, **fields: Any) -> None:
        if getpid() != self.pid:  # A copy that a test forked has no say.
            return
        data = _encode({"kind": kind, **fields}).encode() + b"\n"
        while data:
            data = data[write(self.fd, data):]

    def _read_line(self) -> bytes:
        """Empty when it is time to leave."""
        line = b""
        while not line.endswith(b"\n"):
            part = read(self.fd, 4096)
            if not part:
                return b""
            line += part
        return b"" if line == LEAVE else line

    def receive(self) -> Request | None:
        line = self._read_line()
        return _decode(line.decode()) if line else None

    def serve(self) -> Request | None:
        """Returns each request in a new child; in this process, only the last, or None.

        After a fork, each page that either side writes to costs a fault, so the loop
        touches as little as it can.
        """
        gc.freeze()
        while line := self._read_line():
            pid = 0 if line.endswith(LAST) else fork()
            if pid == 0:
                self.depth += 1
                self.pid = getpid()
                request: Request = _decode(line.decode())
                return request
            write(self.fd, EXITED % (self.depth + 1, *reap(pid)))
        return None


def leave(status: int = 0) -> NoReturn:
    """Ends this process as Python would, without taking the interpreter apart."""
    try:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        _exit(status)
