"""Trained models as plain arrays, to store and to send. Nothing in one is ever run as code.

The form is two lines of text: `bandwatch-model`, the format's version and the SHA-256 of the second line; then JSON.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bandwatch.detect.channels import Channels
from bandwatch.detect.paper.network import Network
from bandwatch.errors import BandwatchError
from bandwatch.files import write_whole

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 1 << 20  # several times the size of a model with the most channels
MAX_MAGNITUDE = 1e12  # holds any frequency, and keeps products of weights far from overflow
UNTRAINED = "untrained"
KINDS: dict[str, type[Channels] | type[Network]] = {"auto": Channels, "nn": Network, "nn-em": Network}

_HEADER = re.compile(rb"bandwatch-model ([1-9]\d{0,8}) (\S*)\s*")
_VERSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")


@dataclass(frozen=True, eq=False)
class Model:
    """What was learned for one method. A model that can be made is fit to run."""

    method: str
    version: str
    arrays: Mapping[str, ArrayLike]
    learned: Channels | Network = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.method not in KINDS:
            raise BandwatchError(f"only these methods take a model: {', '.join(KINDS)}")
        if not _VERSION.fullmatch(self.version) or self.version == UNTRAINED:
            raise BandwatchError("a model's version is up to 40 letters, digits, dots and dashes")
        arrays = {name: np.array(values, float) for name, values in self.arrays.items()}
        if not all((abs(array) <= MAX_MAGNITUDE).all() for array in arrays.values()):
            raise BandwatchError("the model holds a number that is missing or too large")
        object.__setattr__(self, "learned", KINDS[self.method](**arrays))

    def to_bytes(self) -> bytes:
        arrays = {name: np.asarray(values, float).tolist() for name, values in self.arrays.items()}
        body = json.dumps({"method": self.method, "version": self.version, "arrays": arrays})
        return f"bandwatch-model {FORMAT_VERSION} {hashlib.sha256(body.encode()).hexdigest()}\n{body}\n".encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        if len(data) > MAX_MODEL_BYTES:
            raise BandwatchError(f"a model may have at most {MAX_MODEL_BYTES:,} bytes")
        first_line, _, body = data.rstrip().partition(b"\n")
        if not (header := _HEADER.fullmatch(first_line)):
            raise BandwatchError("this is not a bandwatch model")
        if int(header[1]) > FORMAT_VERSION:
            raise BandwatchError(f"the model has the newer format {int(header[1])}: upgrade bandwatch")
        if header[2] != hashlib.sha256(body).hexdigest().encode():
            raise BandwatchError("the model is damaged: its checksum does not match")
        try:
            return cls(**json.loads(body))
        except BandwatchError:
            raise
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise BandwatchError("the model is damaged: it does not hold the arrays of its method") from error

    def save(self, path: Path) -> None:
        write_whole(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        with Path(path).open("rb") as file:
            data = file.read(MAX_MODEL_BYTES + 1)
        try:
            return cls.from_bytes(data)
        except BandwatchError as error:
            raise BandwatchError(f"{path}: {error}") from error
