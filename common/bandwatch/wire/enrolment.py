"""The one file that a node needs: where its center is, and the keys. Users add the node's settings to it."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
import zmq
from pydantic import RootModel

from bandwatch.config import read_toml
from bandwatch.errors import BandwatchError

FILE_VERSION = 1
_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f]{1,64}")
_ADDRESS = re.compile(r"(?:tcp://)?([A-Za-z0-9][\w.-]*|\[[\w:.%]+\]):(\d{1,5})", re.ASCII)

_HEADER = "# A bandwatch node's enrolment. Keep it secret. Start the node with: bandwatch node THIS_FILE\n"
_EXAMPLES = """
# Optional settings. The center's plan gives the ranges, bin width and method, unless they are set here.
# source = "rtlsdr"          # or "rtlsdr:SERIAL", "rtl_tcp://HOST:PORT", "sim"
# ranges = ["88M:108M"]
# gain = 28.0                # dB; by default the highest that does not clip
# ppm = 0
# report_interval = "1min"   # for a metered link; the peaks between reports are kept
# daily_cap = "20MB"
# record_cap = "1GB"         # record sweeps on the node, up to this size
"""


class Enrolment(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    center: str  # HOST:PORT
    center_key: str  # both keys are in Z85
    secret_key: str
    feed: str | None = None  # HOST:PORT
    listener: bool = False  # the center lets this key read the feed, and not report

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise BandwatchError("a node's name has 1 to 64 characters, and no control characters")
        _endpoint(self.center)
        _endpoint(self.feed or self.center)
        try:
            for key in (self.center_key, self.secret_key):
                zmq.curve_public(key.encode())
        except (ValueError, zmq.ZMQError) as error:
            raise BandwatchError("a key is damaged: run `bandwatch enroll` again") from error

    def __repr__(self) -> str:
        return f"<enrolment of {self.name!r} at {self.center}>"  # keeps the secret out of logs

    @property
    def public_key(self) -> str:
        return zmq.curve_public(self.secret_key.encode()).decode()

    @property
    def endpoint(self) -> str:
        return _endpoint(self.center)

    @property
    def feed_endpoint(self) -> str | None:
        return _endpoint(self.feed) if self.feed else None


def _endpoint(address: str) -> str:
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not 0 < int(match[2]) < 65536:
        raise BandwatchError(f"{address!r} is not an address such as center.example.org:5580")
    return f"tcp://{match[1]}:{match[2]}"


def write_enrolment(path: Path, enrolment: Enrolment) -> None:
    """Write a file that only its owner can read."""
    text = _HEADER + tomli_w.dumps({"version": FILE_VERSION} | msgspec.to_builtins(enrolment)) + _EXAMPLES
    path.touch(mode=0o600)
    path.chmod(0o600)
    path.write_text(text, encoding="utf-8")


def read_enrolment(path: str | os.PathLike[str]) -> Enrolment:
    return read_enrolment_and_settings(Path(path))[0]


def read_enrolment_and_settings(path: Path) -> tuple[Enrolment, dict[str, Any]]:
    """The enrolment, and whatever else the file holds."""
    typed = read_toml(path, RootModel[dict[str, Any]]).root
    table = {key.lower().replace("-", "_"): value for key, value in typed.items()}  # `bias-tee`, as the option is spelt
    if len(table) < len(typed):
        raise BandwatchError(f"{path} has a setting twice, in two spellings")
    if (version := str(table.pop("version", FILE_VERSION))) != str(FILE_VERSION):
        raise BandwatchError(
            f"{path} has version {version!r}, but this release reads {FILE_VERSION}: upgrade bandwatch"
        )
    fields = {name: table.pop(name) for name in Enrolment.__struct_fields__ if name in table}
    try:
        return msgspec.convert(fields, Enrolment), table
    except msgspec.ValidationError as error:
        raise BandwatchError(f"{path} is not a file as `bandwatch enroll` writes it: {error}") from error
