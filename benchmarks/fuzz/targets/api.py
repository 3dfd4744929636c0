"""Every route of the web application, on a center that holds a verdict and some history."""

import asyncio
import atexit
import json
import logging
import tempfile
import time
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid
from bandwatch_fusion.web.app import build_app
from benchmarks.fuzz import mutations
from tests.center.local import LocalCenter
from tests.system.scripted import decided

GRID = Grid.regular(88e6, 10e3, 256)
USUAL = {
    "zone": ["default"],
    "node": ["a"],
    "band": ["FM", "88M:89M", "FM 88.5", "1:2"],
    "exclude": ["88M:88.5M"],
    "kind": ["signal", "node_back"],
    "from": ["2h", "30d", "0", "2020-01-01T00:00:00+01:00"],
    "to": ["1min", "9999-12-31", "99999999999"],
    "step": ["1min", "1h", "400d"],
    "cursor": ["1", "1800000000.5_3"],
    "start_hz": ["88M", "0"],
    "stop_hz": ["89M", "1e12"],
    "width_hz": ["200k", "1", "1e11"],
    "spacing_hz": ["400k"],
}
ODD = [
    *["", " ", "0", "1", "-1", "7", "1000", "4096", "1e-320", "1e308", "1e999", "nan", "inf", "9" * 19, "9" * 5000],
    *["1e308d", "0001-01-01T00:00:00+23:59", "0:0", "1e-9:2e-9", "1e300:1e301", "\x00", "../../token", "٣", "²", "'--"],
]
HEADERS = ["host", "origin", "authorization", "content-type", "content-length", "sec-fetch-site", "range"]
BODIES = [b"", b"{}", b'{"zone": "default"}', b'{"zone": "default", "version": "untrained"}', b"[" * 5000]


@cache
def _served():
    """The center has stopped by the time it is asked. Its last sweep was so slow that it stays fresh for an hour."""
    logging.disable()
    scratch, loop = tempfile.TemporaryDirectory(), asyncio.new_event_loop()
    atexit.register(scratch.cleanup)
    atexit.register(loop.close)
    with LocalCenter(Path(scratch.name), '[zones.default]\nranges = "88M:90.56M"') as center:
        node = center.node("a")
        for age_s in range(9000, 0, -300):
            node.send(decided((88.4e6, 88.6e6), grid=GRID, time_s=time.time() - age_s), live=False)
        node.deliver(decided((89e6, 89.2e6), grid=GRID, duration_s=1200))
    app = build_app(center.core)
    routes = [
        (method.upper(), path, [one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"])
        for path, operations in app.openapi()["paths"].items()
        for method, operation in operations.items()
    ]
    return app, [*routes, ("GET", "/", []), ("GET", "/{name}", [])], loop


def seeds():
    _served()
    return [value.encode() for values in USUAL.values() for value in values]


def mutate(rng, seeds):
    def value(name):
        if (draw := rng.random()) < 0.65:
            return rng.choice(USUAL.get(name, ["1", "5", "50"])).encode()
        return rng.choice(ODD).encode() if draw < 0.85 else mutations.mutate(rng, seeds)[:10_000]

    method, path, names = rng.choice(_served()[1])
    before, has_name, rest = path.partition("{")
    path = before + (quote(value("node")) + rest.partition("}")[2] if has_name else "")
    query = [f"{name}={quote(value(name))}" for name in names if name == "width_hz" or rng.random() < 0.4]
    body = rng.choice([*BODIES, mutations.mutate(rng, BODIES[1:4])[:10_000]]) if method == "POST" else b""
    headers = {"host": "localhost", "content-type": "application/json", "content-length": str(len(body))}
    if rng.random() < 0.1:
        headers[rng.choice(HEADERS)] = value("").decode("latin-1")
    return json.dumps([method, path, "&".join(query), headers, body.decode("latin-1")]).encode()


def run(data):
    app, _, loop = _served()
    method, path, query, headers, body = json.loads(data)
    scope = {
        "type": "http",
        "asgi": {"spec_version": "2.4"},
        "method": method,
        "path": unquote(path),
        "query_string": query.encode(),
        "headers": [(name.encode(), text.encode("latin-1")) for name, text in headers.items()],
    }
    sent = []

    async def receive():
        return {"type": "http.request", "body": body.encode("latin-1")}

    async def send(message):
        sent.append(message)

    loop.run_until_complete(app(scope, receive, send))
    assert sent[0]["status"] < 500, sent
    if sent[0]["status"] >= 400:
        raise BandwatchError("refused")
