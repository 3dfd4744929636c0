"""The bytes of a recording, from a file or a pipe, plain or gzipped, as soon as they arrive."""

import codecs
import gzip
import io
import os
import select
import stat
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple

from bandwatch.errors import BandwatchError
from bandwatch.formats.damage import Damage

CHUNK_BYTES = 1 << 19  # enough to hide the cost of a call, and small enough for the processor's cache
MAX_LINE_BYTES = 1 << 26  # rtl_power's longest row, of two million bins, is a quarter of this
PAUSE_S = 0.25  # a pipe that is silent for this long is between sweeps
SNIFFED_BYTES = 256
GZIP_MAGIC = b"\x1f\x8b\x08"
_TEXT_BYTES = bytes(range(ord(" "), ord("{"))) + b"\t\r\n"  # quiet unsigned samples look like "{|}~"


def looks_like_text(head: bytes) -> bool:
    return len(head[:SNIFFED_BYTES].translate(None, _TEXT_BYTES)) <= len(head[:SNIFFED_BYTES]) / 4


class Pause(NamedTuple):
    """A pipe has fallen silent."""

    is_long: bool = False
    ends_sweep: bool = False  # as far as the format itself tells


class Source:
    """A stream that can be looked into before it is read."""

    def __init__(self, stream: IO[bytes] | io.BufferedIOBase, damage: Damage, size: int | None = None) -> None:
        self.damage = damage
        self.offset = 0  # of the next byte that `read` gives
        self._read_some: Callable[[int], bytes] = getattr(stream, "read1", stream.read)
        self._ahead = b""
        self._fetched = 0
        self._size = size
        self._pipe: int | None = None
        self._has_ended = False
        with suppress(OSError, AttributeError):
            status = os.fstat(stream.fileno())
            if not stat.S_ISREG(status.st_mode):
                self._pipe = stream.fileno()
            elif size is None:
                self._size = status.st_size

    @property
    def progress(self) -> float | None:
        return min(self.offset / self._size, 1.0) if self._size else None

    def _fetch(self, most: int) -> bytes:
        try:
            chunk = b"" if self._has_ended else self._read_some(most)
        except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError, UnicodeError):
            self.damage.add(f"byte {self._fetched:,} onward", "the file is cut off or corrupt")
            chunk = b""
        self._has_ended = not chunk
        self._fetched += len(chunk)
        return chunk

    def peek(self, size: int, is_enough: Callable[[bytes], object] = lambda _: False) -> bytes:
        """The next bytes, still unread: at least `size`, unless they end sooner or are enough already."""
        while len(self._ahead) < size and not is_enough(self._ahead) and (chunk := self._fetch(CHUNK_BYTES)):
            self._ahead += chunk
        return self._ahead

    def read(self, most: int = CHUNK_BYTES) -> bytes:
        """What has arrived, waiting only if that is nothing. It is empty at the end."""
        if self._ahead:
            chunk, self._ahead = self._ahead[:most], self._ahead[most:]
        else:
            chunk = self._fetch(most)
        self.offset += len(chunk)
        return chunk

    def read_fully(self, size: int) -> bytes:
        """Exactly `size` bytes, or fewer at the end."""
        chunks = []
        while size and (chunk := self.read(min(size, CHUNK_BYTES))):
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)

    def pauses(self) -> Iterator[Pause]:
        """One at once if this is a pipe with nothing at hand, and another if it stays so."""
        if self._pipe is None or self._ahead or os.name == "nt":  # Windows cannot wait on a pipe
            return
        for wait_s in (0, PAUSE_S):
            if select.select([self._pipe], [], [], wait_s)[0]:
                return
            yield Pause(is_long=wait_s > 0)

    def unpacked(self) -> "Source":
        """This source, through gzip if it is gzipped."""
        if not self.peek(len(GZIP_MAGIC)).startswith(GZIP_MAGIC):
            return self
        return Source(gzip.GzipFile(fileobj=_Reader(self.read)), self.damage)

    def as_text(self) -> "Source":
        """This source without a byte-order mark, and in UTF-8 if the mark was that of UTF-16."""
        head = self.peek(len(codecs.BOM_UTF8))
        # Signed samples can begin like that mark, but do not go on like text.
        is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_utf16 and looks_like_text(self.peek(SNIFFED_BYTES).decode("utf-16", "replace").encode()):
            pieces = codecs.iterdecode(iter(self.read, b""), "utf-16")
            recoded = Source(_Reader(lambda _: next(pieces, "").encode()), self.damage)
            recoded._pipe = self._pipe
            return recoded
        if head.startswith(codecs.BOM_UTF8):
            self.read(len(codecs.BOM_UTF8))
        return self

    def line_blocks(self) -> Iterator[bytes | Pause]:
        """Whole lines, many at a time, each ended by LF but perhaps the very last."""
        rest: list[bytes] = []
        rest_bytes, after_cr = 0, False
        while chunk := self.read():
            chunk, after_cr = chunk.removeprefix(b"\n") if after_cr else chunk, chunk.endswith(b"\r")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = chunk.rfind(b"\n") + 1
            if end:
                yield b"".join([*rest, memoryview(chunk)[:end]])
                rest, rest_bytes = [], 0
            rest.append(chunk[end:])
            rest_bytes += len(chunk) - end
            if rest_bytes > MAX_LINE_BYTES:
                raise BandwatchError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB")
            if not rest_bytes:
                yield from self.pauses()
        if rest_bytes:
            yield b"".join(rest)


class _Reader(io.BufferedIOBase):
    """A function that gives bytes, as a stream."""

    def __init__(self, read_some: Callable[[int], bytes]) -> None:
        self._read_some = read_some

    def read(self, size: int | None = -1) -> bytes:
        return self._read_some(size if size and size > 0 else CHUNK_BYTES)

    read1 = read
