"""Small values that the node keeps across restarts. It can run without them, so a failing disk only draws a warning."""

import logging
import os
from pathlib import Path
from typing import TypeVar

import msgspec
from platformdirs import user_state_path

from bandwatch.errors import BandwatchError
from bandwatch.files import write_whole

FORMAT_VERSION = 1

T = TypeVar("T")
log = logging.getLogger(__name__)


class _File(msgspec.Struct):
    version: int
    value: msgspec.Raw


def state_folder() -> Path:
    return Path(os.environ.get("STATE_DIRECTORY") or user_state_path("bandwatch"))  # systemd sets the first


def keep(path: Path, value: object) -> None:
    try:
        write_whole(path, msgspec.json.encode({"version": FORMAT_VERSION, "value": value}))
    except OSError as error:
        log.warning("cannot keep %s: %s", path, error.strerror)


def recall(path: Path, kind: type[T]) -> T | None:
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
        if file.version <= FORMAT_VERSION:
            return msgspec.json.decode(file.value, type=kind)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        log.warning("going on without %s, which is damaged: %s", path, error)
        return None
    raise BandwatchError(f"{path} was written by a newer release: upgrade bandwatch")
