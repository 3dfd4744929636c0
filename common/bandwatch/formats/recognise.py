"""Telling a recording's format from its content, and opening it."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import BandwatchError
from bandwatch.formats import hop_binary, hop_csv, power_fftw, raw_iq, trace
from bandwatch.formats.damage import Damage
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.recording import Recording
from bandwatch.formats.source import Source, looks_like_text
from bandwatch.spectrum import Sweep

HEAD_BYTES = 1 << 16  # a format must show itself within these
TAR_HEADER_BYTES = 512
# What people bring by mistake, by its first bytes.
OTHER_FILES = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive: save it as CSV, or unpack it",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "packed, but not by gzip: unpack it, or pipe it in",
    rb"(RIFF|RF64)....WAVE": "a WAV file: convert it to raw IQ",
    rb"\x89PNG|\xff\xd8\xff[\xe0\xe1]|%PDF": "a picture, not a recording",
}
Opened = tuple[str, Iterator[Sweep], Source]  # the format's name, its sweeps, and the source that shows progress


def read(source: str | os.PathLike[str] | IO[bytes] | NDArray[Any], **options: Any) -> Recording:
    """Open a recording: a path, "-" for standard input, a binary stream, or an array of complex samples.

    `options` are those of `ReadOptions`.
    """
    settings = ReadOptions(**options)
    if isinstance(source, np.ndarray):
        return _open_array(source, settings)
    with ExitStack() as files:
        path = None
        if not isinstance(source, str | os.PathLike):
            name, stream = "stream", source
        elif str(source) == "-":
            name, stream = "stdin", sys.stdin.buffer
        else:
            name, path = os.fspath(source), Path(source)
            stream = files.enter_context(path.open("rb"))
        try:
            return Recording(name, *_open(Source(stream, Damage()), path, settings, files), files.pop_all())
        except BandwatchError as error:
            raise BandwatchError(f"{name}: {error}") from None


def _open_array(samples: NDArray[Any], options: ReadOptions) -> Recording:
    if samples.ndim != 1 or samples.dtype.kind != "c":
        raise BandwatchError("an array must be one row of complex samples; give levels in dB to Detector.detect")
    if options.centre_hz is None or options.sample_rate_hz is None:
        raise BandwatchError("an array of samples needs centre_hz and sample_rate_hz")
    source = Source(io.BytesIO(np.asarray(samples, "<c8").tobytes()), Damage(), size=8 * len(samples))
    return Recording("array", "cf32", raw_iq.read_raw_iq(source, "", "cf32", options), source, ExitStack())


def _open(stored: Source, path: Path | None, options: ReadOptions, files: ExitStack) -> Opened:
    name = path.name if path else ""
    source = stored.unpacked()
    is_sigmf_data = name.removesuffix(".gz").endswith(".sigmf-data") and not options.sample_format
    sample_format = options.sample_format or raw_iq.format_by_name(name)
    if not is_sigmf_data and not sample_format:
        source = source.as_text()
    head = source.peek(HEAD_BYTES, _is_live_samples if sample_format else _is_live_sweeps)[:HEAD_BYTES]
    if not head.strip():
        raise BandwatchError("it is cut off or corrupt" if stored.damage else "it is empty")
    if is_sigmf_data or re.match(rb'\s*\{\s*"', head) or head[257:262] == b"ustar" or name.endswith(".sigmf.xz"):
        return _open_sigmf(source, path, is_sigmf_data, options, files)
    if dialect := hop_csv.sniff(head):
        return dialect.tool, hop_csv.read_hop_csv(source, dialect, options), stored
    if columns := power_fftw.sniff(head):
        return "rtl_power_fftw", power_fftw.read_power_fftw(source, columns, options), stored
    if records := hop_binary.sniff(head):
        return records.tool, hop_binary.read_hop_binary(source, records), stored
    if heading := trace.sniff(head):
        return "trace", trace.read_trace(source, heading, options), stored
    sample_format = sample_format or _unnamed_sample_format(head)
    return sample_format, raw_iq.read_raw_iq(source, name, sample_format, options), stored


def _is_live_sweeps(head: bytes) -> bool:
    """A slow pipe is not kept waiting once its format shows."""
    lines = head[: head.rfind(b"\n", 0, HEAD_BYTES) + 1]
    return bool(hop_csv.sniff(lines) or power_fftw.sniff(lines) or hop_binary.sniff(head))


def _is_live_samples(head: bytes) -> bool:
    return len(head) >= TAR_HEADER_BYTES and not looks_like_text(head)


def _open_sigmf(source: Source, path: Path | None, is_data: bool, options: ReadOptions, files: ExitStack) -> Opened:
    from bandwatch.formats import sigmf  # here, as pydantic takes longer to load than most files to read

    if path and is_data:
        meta_path = sigmf.sibling(path, path.name.removesuffix(".gz").removesuffix(sigmf.DATA) + sigmf.META)
        meta = Source(files.enter_context(meta_path.open("rb")), source.damage).unpacked()
        return "SigMF", *sigmf.open_pair(meta, meta_path, options, files)
    if source.peek(1).lstrip().startswith(b"{"):
        return "SigMF", *sigmf.open_pair(source, path, options, files)
    return "SigMF", *sigmf.open_archive(source, path if path and path.is_file() else None, options, files)


def _unnamed_sample_format(head: bytes) -> str:
    for pattern, what in OTHER_FILES.items():
        if re.match(pattern, head, re.DOTALL):
            raise BandwatchError(f"it is {what}")
    if looks_like_text(head):
        raise BandwatchError("it is text, but holds neither rtl_power's rows nor columns of frequency and level")
    if sample_format := raw_iq.format_by_content(head):
        return sample_format
    raise BandwatchError("it is in no known format; if it is raw IQ, give --sample-format cu8, cs8, cs16 or cf32")
