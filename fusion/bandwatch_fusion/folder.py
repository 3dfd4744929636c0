"""The data folder: everything that a center keeps. Only its owner can read the files."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs
import zmq
from filelock import FileLock, Timeout

from bandwatch.errors import BandwatchError
from bandwatch.files import write_whole
from bandwatch.wire.enrolment import Enrolment

FORMAT_VERSION = 1


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    """The content of one of the folder's JSON files."""

    version: int = FORMAT_VERSION


class KeyPair(Stored, frozen=True):
    public: str  # both in Z85
    secret: str


class Running(Stored, frozen=True):
    """How this machine reaches the center that runs on the folder."""

    pid: int
    http: str  # a URL
    uplink: str
    feed: str
    listens_everywhere: bool
    config: str


Content = TypeVar("Content", bound=Stored)


def read_json(path: Path, kind: type[Content]) -> Content:
    data = path.read_bytes()
    try:
        if (version := msgspec.json.decode(data, type=Stored).version) > FORMAT_VERSION:
            raise BandwatchError(f"{path} has version {version}, from a newer release: upgrade bandwatch")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BandwatchError(f"{path} is damaged ({error}): restore it from a backup") from error


def write_json(path: Path, content: Stored) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(content)), is_private=True)


def fingerprint(path: Path) -> tuple[int, ...]:
    """Something that changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


class DataFolder:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(
            os.environ.get("BANDWATCH_DATA") or platformdirs.user_data_path("bandwatch") / "center"
        )
        self.config_path = self.path / "center.toml"
        self.key_path = self.path / "center.key"
        self.token_path = self.path / "token"
        self.roster_path = self.path / "roster.json"
        self.history_path = self.path / "history.sqlite"
        self.models_path = self.path / "models"
        self._running_path = self.path / "running.json"

    def create(self, config_text: str) -> None:
        """Make whatever is missing: the folder, the center's keys, its token and its configuration."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        with self.editing():
            if not self.key_path.exists():
                public, secret = zmq.curve_keypair()
                write_json(self.key_path, KeyPair(public.decode(), secret.decode()))
            if not self.token():
                write_whole(self.token_path, f"{secrets.token_urlsafe(32)}\n".encode(), is_private=True)
            if not self.config_path.exists():
                write_whole(self.config_path, config_text.encode(), is_private=True)

    def editing(self) -> FileLock:
        """A lock to hold while changing the small files."""
        return FileLock(self.path / "edit.lock", mode=0o666)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other centers out. The system frees the lock when the process dies."""
        lock = FileLock(self.path / "center.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise BandwatchError(f"a center already runs on {self.path}: stop it, or give another --data") from None
        try:
            yield
        finally:
            self._running_path.unlink(missing_ok=True)
            lock.release()

    def keys(self) -> KeyPair:
        return read_json(self.key_path, KeyPair)

    def token(self) -> str:
        return self.token_path.read_text("utf-8-sig", "replace").strip() if self.token_path.exists() else ""

    def announce(self, running: Running) -> None:
        try:
            write_json(self._running_path, running)
        except OSError:  # on a full disk, a killed center's file still has room for it
            try:
                self._running_path.write_bytes(msgspec.json.encode(running))
            except OSError as error:
                self._running_path.unlink(missing_ok=True)
                raise BandwatchError(f"cannot write to {self.path}: {error.strerror}") from error

    def running(self) -> Running | None:
        """The center that runs here, or that last did if it was killed."""
        return read_json(self._running_path, Running) if self._running_path.exists() else None

    def own_enrolment(self) -> Enrolment:
        """For reading the running center's feed with the center's own keys, which it admits."""
        if not (running := self.running()):
            raise BandwatchError(f"no center runs on {self.path}: start `bandwatch fusion`, or give its --data")
        keys = self.keys()
        return Enrolment(
            name="watch", center=running.feed, feed=running.feed, center_key=keys.public, secret_key=keys.secret
        )
