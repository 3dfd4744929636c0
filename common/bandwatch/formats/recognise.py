"""Telling a recording's format from its content, and opening it."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from bandwatch.errors import BandwatchError
from bandwatch.formats import hop_csv
from bandwatch.formats.damage import Damage
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.recording import Recording
from bandwatch.formats.source import Source

HEAD_BYTES = 1 << 16


def read(source: str | os.PathLike[str] | IO[bytes], **options: Any) -> Recording:
    """Open a recording: a path, "-" for standard input, or a binary stream. `options` are those of `ReadOptions`."""
    settings = ReadOptions(**options)
    with ExitStack() as files:
        if isinstance(source, str | os.PathLike):
            name = "stdin" if str(source) == "-" else str(source)
            stream = sys.stdin.buffer if str(source) == "-" else files.enter_context(Path(source).open("rb"))
        else:
            name, stream = "stream", source
        stored = Source(stream, Damage())
        text = stored.unpacked().as_text()
        dialect = hop_csv.sniff(text.peek(HEAD_BYTES, hop_csv.sniff))
        if dialect is None:
            raise BandwatchError(f"{name}: not a recording in a known format")
        return Recording(name, dialect.tool, hop_csv.read_hop_csv(text, dialect, settings), stored, files.pop_all())
