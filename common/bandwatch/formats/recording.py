"""An open recording."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Self

from bandwatch.errors import BandwatchError
from bandwatch.formats.source import Source
from bandwatch.spectrum import Sweep


class Recording:
    """The sweeps of a file or a pipe, in one pass. It closes itself at their end, or at that of a `with` block."""

    def __init__(self, name: str, format: str, sweeps: Iterator[Sweep], source: Source, files: ExitStack) -> None:
        self.name = name
        self.format = format
        self.damage = source.damage  # grows as the sweeps are read
        self._sweeps = sweeps
        self._source = source
        self._is_empty = True
        self._close_files = weakref.finalize(self, files.close)

    @property
    def progress(self) -> float | None:
        """The share that has been read, or None for a pipe."""
        return self._source.progress

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Sweep:
        try:
            sweep = next(self._sweeps, None)
            if sweep is None and self._is_empty:
                raise BandwatchError("it holds no whole sweep" + (f"; {self.damage}" if self.damage else ""))
        except BandwatchError as error:
            self.close()
            raise BandwatchError(f"{self.name}: {error}") from None
        if sweep is None:
            self.close()
            raise StopIteration
        self._is_empty = False
        return sweep

    def close(self) -> None:
        self._sweeps, self._is_empty = iter(()), False
        self._close_files()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
