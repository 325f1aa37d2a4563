"""Run a request's work on a thread, and send each thing that it yields as a line of JSON.

A page cancels a view by dropping its request. A change runs to its end unless Stop is pressed, so
that a reload loses nothing.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from typing import Any

import msgspec
from starlette.responses import StreamingResponse

from geodbscan.app.work.desk import Desk
from geodbscan.app.work.jobs import Cancelled, Job

#: The hook is for numpy's values.
_encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


def streamed(desk: Desk, work: Callable[[], Iterable[Any]], *, is_view: bool) -> StreamingResponse:
    """A response with the work's messages, and between them `{"step", "share"}` for progress.

    The last line is `{"end": "done"}`, or `{"end": "cancelled"}`.
    """
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes | None] = asyncio.Queue()

    def put(line: bytes | None) -> None:
        with suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(lines.put_nowait, line)

    def send(message: Any) -> None:
        put(_encode(message) + b"\n")

    job = Job(lambda step, share: send({"step": step, "share": share}), is_view=is_view)

    def run() -> None:
        try:
            with desk.jobs.running(job), desk.in_use():
                for message in work():
                    send(message)
                    job.pause(0)
            send({"end": "done"})
        except Cancelled:
            send({"end": "cancelled"})
        finally:
            put(None)

    async def body() -> AsyncIterator[bytes]:
        # A pool's thread would keep the program from ending until its search was done.
        threading.Thread(target=run, daemon=True).start()
        try:
            while line := await lines.get():
                yield line
        finally:
            if is_view:
                job.cancelled.set()

    return StreamingResponse(body(), media_type="application/x-ndjson")
