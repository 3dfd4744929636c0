"""The one file that a node needs: where its center is, and the keys. Users add the node's settings to it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import tomli_w
import zmq

from bandwatch.errors import BandwatchError

FILE_VERSION = 1
MAX_FILE_BYTES = 1 << 20
NAME_PATTERN = r"^[^\x00-\x1f\x7f-\x9f]{1,64}\Z"
_ADDRESS = re.compile(r"(?:tcp://)?(\w[\w.-]*|\[[\w:.%]+\]):(\d{1,5})", re.ASCII)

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
    name: Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]
    center: str  # HOST:PORT
    center_key: str  # both keys are in Z85
    secret_key: str
    feed: str | None = None  # HOST:PORT

    def __post_init__(self) -> None:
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


E = TypeVar("E", bound=Enrolment)


def _endpoint(address: str) -> str:
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not 0 < int(match[2]) < 65536:
        raise BandwatchError(f"{address!r} is not an address such as center.example.org:5555")
    return f"tcp://{match[1]}:{match[2]}"


def write_enrolment(path: Path, enrolment: Enrolment) -> None:
    """Write a file that only its owner can read."""
    text = _HEADER + tomli_w.dumps({"version": FILE_VERSION} | msgspec.to_builtins(enrolment)) + _EXAMPLES
    path.touch(mode=0o600)
    path.chmod(0o600)
    path.write_text(text, encoding="utf-8")


def read_enrolment(path: str | os.PathLike[str]) -> Enrolment:
    return read_as(Path(path), Enrolment, {})


def read_as(path: Path, kind: type[E], overrides: dict[str, Any]) -> E:
    """Read an enrolment file into a class that may have more fields."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise BandwatchError("it is too large to be an enrolment file")
        typed = tomllib.loads(data.decode("utf-8-sig"))
        table = {key.lower().replace("-", "_"): value for key, value in typed.items()}
        if len(table) < len(typed):
            raise BandwatchError("a setting is given twice")
        if (version := table.pop("version", FILE_VERSION)) != FILE_VERSION:
            raise BandwatchError(
                f"it has version {version!r}, but this release reads {FILE_VERSION}: upgrade bandwatch"
            )
        return msgspec.convert(table | overrides, kind, strict=False)
    except UnicodeDecodeError as error:
        raise BandwatchError(f"{path}: save it as UTF-8 text") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BandwatchError(f"{path}: {error}") from error
