"""Where a center listens."""

import ipaddress
import re
from typing import NamedTuple

from bandwatch.errors import BandwatchError

UPLINK_PORT, HTTP_PORT = 5580, 8580
LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"

_ADDRESS = re.compile(r"(?:\w+://)?(\w[\w.-]*|\*|\[[\w:.%]+\])?(?::(\d{1,5}))?/?", re.ASCII)


class Address(NamedTuple):
    host: str  # an IPv6 address has no brackets here
    port: int  # 0 takes any free one

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    @property
    def is_everywhere(self) -> bool:
        return self.host in (EVERYWHERE, "::")

    @property
    def local(self) -> "Address":
        """How this machine reaches it."""
        return Address("::1" if ":" in self.host else LOOPBACK, self.port) if self.is_everywhere else self


def parse_address(typed: object, default: Address) -> Address:
    """Read `HOST:PORT`, `HOST`, `:PORT` or `PORT`."""
    if isinstance(typed, Address):
        return typed
    text = str(typed).strip()
    match = _ADDRESS.fullmatch(f":{text}" if text.isdigit() else text)
    if not text or not match or int(match[2] or 0) > 65535:
        raise BandwatchError(f"{text!r} is not an address such as {default}")
    host = EVERYWHERE if match[1] == "*" else (match[1] or default.host).strip("[]")
    return Address(host, int(match[2] or default.port))
