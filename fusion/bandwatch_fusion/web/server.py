"""Running the web server on a thread of its own."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from bandwatch.errors import BandwatchError
from bandwatch_fusion.addresses import Address

MAX_CONNECTIONS = 500
STOP_WITHIN_S = 2


@contextmanager
def serving(app: FastAPI, address: Address) -> Iterator[Address]:
    """Gives the address with the port that it got."""
    try:
        listener = socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise BandwatchError(f"cannot serve HTTP on {address}: {cause}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",  # or any stranger's bad request could fill the log
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=STOP_WITHIN_S,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        yield address._replace(port=listener.getsockname()[1])
    finally:
        server.should_exit = True
        thread.join(2 * STOP_WITHIN_S)
        listener.close()
