"""Who is enrolled. The center keeps public keys only: a member's secret exists in its enrolment file alone."""

import logging
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import zmq

from bandwatch.errors import BandwatchError
from bandwatch.wire.enrolment import Enrolment, write_enrolment
from bandwatch_fusion.folder import DataFolder, Stored, fingerprint, read_json, write_json

log = logging.getLogger(__name__)

MAX_NAME = 64


class Member(msgspec.Struct, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    key: str  # public, in Z85
    zone: str
    is_listener: bool = False  # may read the feed, and not report


class RosterFile(Stored, frozen=True):
    members: tuple[Member, ...] = ()


def read_members(folder: DataFolder) -> tuple[Member, ...]:
    return read_json(folder.roster_path, RosterFile).members if folder.roster_path.exists() else ()


def check_name(name: str, of: str) -> None:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise BandwatchError(f"a {of}'s name is 1 to {MAX_NAME} printable characters, with no space at either end")


def enroll(
    folder: DataFolder, name: str, zone: str, file: Path, uplink: str, feed: str, is_listener: bool = False
) -> None:
    """Write a new key into an enrolment file, and admit it. `uplink` and `feed` are as the member reaches them."""
    check_name(name, "node")
    check_name(zone, "zone")
    with folder.editing():
        members = read_members(folder)
        if any(member.name == name for member in members):
            raise BandwatchError(f"{name!r} is enrolled already: revoke it first, or choose another name")
        public, secret = (key.decode() for key in zmq.curve_keypair())
        center_key = folder.keys().public
        keys = {"center_key": center_key, "secret_key": secret}
        write_enrolment(file, Enrolment(name=name, center=uplink, feed=feed, listener=is_listener, **keys))
        write_json(folder.roster_path, RosterFile((*members, Member(name, public, zone, is_listener))))


def revoke(folder: DataFolder, name: str) -> None:
    if not any(member.name == name for member in read_members(folder)):
        raise BandwatchError(f"{name!r} is not enrolled in {folder.path}")
    with folder.editing():
        write_json(folder.roster_path, RosterFile(tuple(kept for kept in read_members(folder) if kept.name != name)))


class Roster:
    """The members as the file has them now. Any thread may ask."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._fingerprint = fingerprint(folder.roster_path)
        self._by_key = {member.key: member for member in read_members(folder)}

    def by_key(self) -> Mapping[str, Member]:
        """The same object for as long as the file is unchanged. A damaged file changes nothing."""
        with self._lock:
            if (latest := fingerprint(self._folder.roster_path)) != self._fingerprint:
                self._fingerprint = latest
                try:
                    self._by_key = {member.key: member for member in read_members(self._folder)}
                except (BandwatchError, OSError) as error:
                    log.error("The list of enrolled nodes stays as it was: %s", error)
            return self._by_key
