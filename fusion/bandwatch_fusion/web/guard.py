"""Who may ask. The token opens everything. Without it, only this machine's own programs and our own page get in."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from bandwatch.errors import BandwatchError
from bandwatch_fusion.addresses import Address, parse_address

MAX_BODY_BYTES = 1 << 20  # holds a proposed model with the most channels
GUARDED = ("/api", "/metrics")  # the rest is the page's own files and /healthz, which hold no data
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
NEEDS_TOKEN = "this center needs its token, which is in the file `token` in its data folder"


class Guard:
    def __init__(self, app: ASGIApp, token: str, is_loopback: bool) -> None:
        self._app, self._is_loopback = app, is_loopback
        self._credentials = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["path"].startswith(GUARDED) else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and secrets.compare_digest(credentials.strip().encode(), self._credentials)):
            # Behind a proxy, loopback is no longer this machine alone.
            if not self._is_loopback or any(name in headers for name in PROXY_HEADERS):
                return JSONResponse({"detail": NEEDS_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
            if _is_foreign(headers):
                return JSONResponse({"detail": f"for another site or host name, {NEEDS_TOKEN}"}, 403)
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not (
            length.isdecimal() and len(length) < 9 and int(length) <= MAX_BODY_BYTES
        ):
            return JSONResponse(
                {"detail": f"a request must state its length, of {MAX_BODY_BYTES:,} bytes at most"}, 413
            )
        return None


def _is_foreign(headers: Headers) -> bool:
    """Sent by another site's page, which may even have pointed its own name at this machine."""
    host = headers.get("host", "")
    try:
        is_ours = parse_address(host, Address("", 0)).is_loopback
    except BandwatchError:
        return True
    is_own_page = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    return not (is_ours and is_own_page and headers.get("origin", f"http://{host}") == f"http://{host}")
