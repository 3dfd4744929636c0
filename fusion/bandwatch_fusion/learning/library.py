"""The models on disk: each zone's trainings, the version in use, and whether it is pinned."""

import itertools
import logging
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from bandwatch.detect.model import UNTRAINED, Model
from bandwatch.errors import BandwatchError
from bandwatch.files import write_whole
from bandwatch_fusion.folder import Stored, read_json, write_json
from bandwatch_fusion.learning.results import Outcome, Result, Scores

log = logging.getLogger(__name__)

KEPT_PROMOTED = 20  # for each zone, beside the one in use
KEPT_OTHERS = 5


Version = Annotated[str, msgspec.Meta(pattern=r"^v[0-9]{1,9}-[0-9a-f]{4}\Z")]


class Training(msgspec.Struct, frozen=True):
    version: Version
    incumbent: str  # the version that was in use
    method: str
    time_s: float
    outcome: Outcome
    reason: str
    scores: dict[str, Scores]


class Shelf(msgspec.Struct, frozen=True):
    """One zone's part of the library."""

    version: str = UNTRAINED
    pinned: bool = False
    trainings: tuple[Training, ...] = ()  # oldest first

    @property
    def promoted(self) -> list[str]:
        return [training.version for training in self.trainings if training.outcome == "promoted"]


class Index(Stored, frozen=True):
    zones: dict[str, Shelf]


class Library:
    """Any thread may use it. A change is on disk before it shows, and the mappings are replaced, never changed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._index_path = folder, folder / "index.json"
        self._lock = threading.Lock()
        self.shelves: Mapping[str, Shelf] = (
            read_json(self._index_path, Index).zones if self._index_path.exists() else {}
        )
        self.in_use: Mapping[str, Model | None] = {zone: self._load_or_warn(zone) for zone in self.shelves}
        numbers = (_number(training.version) for shelf in self.shelves.values() for training in shelf.trainings)
        self._numbers = itertools.count(max(numbers, default=0) + 1)

    def shelf(self, zone: str) -> Shelf:
        return self.shelves.get(zone, Shelf())

    def new_version(self) -> str:
        """The random part keeps a center that starts afresh from reusing a name that its nodes still hold."""
        return f"v{next(self._numbers)}-{secrets.token_hex(2)}"

    def find(self, typed: str) -> tuple[str, str]:
        """The zone and the full name of a kept model, from `v7-3fa9`, `v7` or `7`."""
        for zone, shelf in self.shelves.items():
            for version in shelf.promoted:
                if typed.lower() in (version, f"v{_number(version)}", str(_number(version))):
                    return zone, version
        raise BandwatchError(f"no promoted model is called {typed!r}: `bandwatch models` lists them")

    def read(self, version: str) -> Model:
        try:
            return Model.load(self._folder / f"{version}.model")
        except OSError as error:
            raise BandwatchError(f"cannot read model {version}: {error.strerror}") from error

    def record(self, zone: str, method: str, version: str, result: Result) -> Outcome:
        """Note a training, and put its model to use if it was promoted and the zone has not been pinned meanwhile."""
        with self._lock:
            shelf = self.shelf(zone)
            if shelf.pinned and (result.model or result.withdraws):
                result = Result("rejected", "the zone was pinned during the training", result.scores)
            training = Training(
                version, shelf.version, method, time.time(), result.outcome, result.reason, result.scores
            )
            in_use, model = (UNTRAINED, None) if result.withdraws else (shelf.version, self.in_use.get(zone))
            if result.model:
                in_use, model = version, Model.from_bytes(result.model)
            trainings = _thinned((*shelf.trainings, training), in_use)
            self._store(zone, replace(shelf, version=in_use, trainings=trainings), model, result.model)
            return result.outcome

    def choose(self, zone: str, version: str | None, pinned: bool) -> None:
        """Use a kept version or, without one, stay with the present one."""
        with self._lock:
            shelf = self.shelf(zone)
            model = self._load(version) if version else self.in_use.get(zone)
            self._store(zone, replace(shelf, version=version or shelf.version, pinned=pinned), model)

    def roll_back(self, zone: str) -> None:
        """Go back to what the model in use replaced, and pin it, or the next training would undo that."""
        shelf = self.shelf(zone)
        if shelf.version == UNTRAINED:
            raise BandwatchError(f"the zone {zone!r} is untrained, so there is nothing to roll back")
        before = next((one.incumbent for one in shelf.trainings if one.version == shelf.version), UNTRAINED)
        self.choose(zone, before if before in shelf.promoted else UNTRAINED, pinned=True)

    def _store(self, zone: str, shelf: Shelf, model: Model | None, new_file: bytes = b"") -> None:
        shelves = {**self.shelves, zone: shelf}
        known = {*self.shelf(zone).promoted, *shelf.promoted}
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if new_file:
                write_whole(self._folder / f"{shelf.version}.model", new_file, is_private=True)
            write_json(self._index_path, Index(zones=shelves))
        except OSError as error:
            raise BandwatchError(f"cannot write to {self._folder}: {error.strerror}") from error
        else:
            self.shelves, self.in_use = shelves, {**self.in_use, zone: model}
        finally:
            for version in known - set(self.shelf(zone).promoted):
                with suppress(OSError):
                    (self._folder / f"{version}.model").unlink()

    def _load(self, version: str) -> Model | None:
        return None if version == UNTRAINED else self.read(version)

    def _load_or_warn(self, zone: str) -> Model | None:
        try:
            return self._load(self.shelves[zone].version)
        except BandwatchError as error:
            log.error("The zone %r runs untrained: %s", zone, error)
            return None


def _number(version: str) -> int:
    return int(version[1:].partition("-")[0])


def _thinned(trainings: tuple[Training, ...], in_use: str) -> tuple[Training, ...]:
    promoted = [training for training in trainings if training.outcome == "promoted"][-KEPT_PROMOTED:]
    others = [training for training in trainings if training.outcome != "promoted"][-KEPT_OTHERS:]
    return tuple(training for training in trainings if training in promoted + others or training.version == in_use)
