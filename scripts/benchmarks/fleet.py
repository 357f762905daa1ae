"""A coordinator and one agent on loopback, joined by a link that delays what it carries."""

import asyncio
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.common import Bench


def delayed(address: str, seconds: float) -> str:
    """Gives an address that leads to `address`, `seconds` later in each direction."""
    loop = asyncio.new_event_loop()
    host, port = address.split(":")

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        while data := await source.read(1 << 16):
            loop.call_later(seconds, sink.write, data)
        loop.call_later(seconds, sink.close)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(host, port)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer),
                             return_exceptions=True)

    server = loop.run_until_complete(asyncio.start_server(serve, host, 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"{host}:{server.sockets[0].getsockname()[1]}"


@contextmanager
def fleet(bench: Bench, name: str, delay: float) -> Iterator[str]:
    """Gives the join string with which to submit."""
    data = bench.work / name
    started = [bench.start("coordinator", "--listen=127.0.0.1:0", f"--data={data}",
                           stderr=subprocess.PIPE)]
    try:
        log = started[0].stderr
        assert log
        address = next(line for line in log if "join strings lead to" in line).split()[-1]
        agent, submit = (bench.output("token", "create", f"--data={data}", f"--role={role}").strip()
                         for role in ("agent", "submit"))
        if delay:
            agent = re.sub("@[^/]*", f"@{delayed(address, delay)}", agent)
        started.append(bench.start("agent", f"--data={data}-agent", "--slots=2", join=agent,
                                   stderr=subprocess.DEVNULL))
        yield submit
    finally:
        for process in reversed(started):
            process.terminate()
            process.communicate()
