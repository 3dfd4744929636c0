"""One file of the spool: a line with the format's version and the boot, then frames, each after its length and CRC."""

import errno
import re
import struct
import zlib
from contextlib import suppress
from pathlib import Path

from bandwatch.errors import BandwatchError

FORMAT_VERSION = 1  # rises with the version of the frames too

_HEADER = re.compile(rb"bandwatch-spool (\d{1,9}) ([\w-]+)\n")
_NAME = re.compile(r"(\d{12})(?:-(\d+))?\.spool")  # a finished file's name holds its count, which spares reading it
_PREFIX = struct.Struct("<II")


class Segment:
    """Frames are only ever appended, and the file is deleted whole, which works on a full disk too."""

    def __init__(self, folder: Path, serial: int, boot: str) -> None:
        self.path = folder / f"{serial:012}.spool"
        self.serial = serial
        self.boot = boot
        self.count = 0
        self.size_bytes = 0
        self.is_finished = False

    @classmethod
    def found_in(cls, folder: Path) -> list["Segment"]:
        """What earlier runs left, oldest first."""
        names = (_NAME.fullmatch(path.name) for path in sorted(folder.iterdir()))
        return [cls._found(folder, name) for name in names if name]

    @classmethod
    def _found(cls, folder: Path, name: re.Match[str]) -> "Segment":
        path = folder / name[0]
        header = None
        with suppress(OSError), path.open("rb") as file:  # a worn card must not keep the node from starting
            header = _HEADER.match(file.readline(100))
        if header and int(header[1]) > FORMAT_VERSION:
            raise BandwatchError(f"{path} was written by a newer release: upgrade bandwatch")
        segment = cls(folder, int(name[1]), header[2].decode() if header else "")
        segment.path, segment.size_bytes = path, path.stat().st_size
        segment.count = int(name[2]) if name[2] else len(segment.read())
        segment.finish()
        return segment

    def append(self, frame: bytes) -> None:
        header = b"" if self.size_bytes else f"bandwatch-spool {FORMAT_VERSION} {self.boot}\n".encode()
        data = header + _PREFIX.pack(len(frame), zlib.crc32(frame)) + frame
        with self.path.open("ab", buffering=0) as file:
            written = file.write(data)
        self.size_bytes += written
        if written < len(data):
            raise OSError(errno.ENOSPC, "No space left on device")
        self.count += 1

    def finish(self) -> None:
        self.is_finished = True
        with suppress(OSError):
            self.path = self.path.rename(self.path.with_name(f"{self.serial:012}-{self.count}.spool"))

    def read(self) -> list[bytes]:
        """The frames that are whole."""
        try:
            data = self.path.read_bytes()
        except OSError:
            return []
        frames = []
        at = data.find(b"\n") + 1
        while at + _PREFIX.size <= len(data):
            length, checksum = _PREFIX.unpack_from(data, at)
            at += _PREFIX.size + length
            frame = data[at - length : at]
            if frame and zlib.crc32(frame) == checksum:
                frames.append(frame)
        return frames

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()
