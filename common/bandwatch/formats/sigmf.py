"""SigMF: samples with their metadata in JSON, as two files or as one archive."""

import lzma
import math
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bandwatch.errors import BandwatchError
from bandwatch.formats.iq import Capture, IqCutter
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.source import Source
from bandwatch.formats.stamps import StampReader, is_time
from bandwatch.spectrum import Sweep

META, DATA = ".sigmf-meta", ".sigmf-data"
MAX_META_BYTES = 1 << 26  # some 300,000 annotations
MAX_HEADER_BYTES = 1 << 20
MAX_ARCHIVED_FILES = 1000
MAX_DRIFT_S = 1e-3  # a capture stamped this near to where the last one ended goes on from it


class _Core(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"core:{name}", allow_inf_nan=False)


class _Global(_Core):
    datatype: Annotated[str, Field(max_length=20)]
    sample_rate: Annotated[float, Field(gt=0)] | None = None
    num_channels: int = 1
    dataset: str | None = None  # the file of samples, if it has another name


class _Capture(_Core):
    sample_start: Annotated[int, Field(ge=0, lt=1 << 60)] = 0
    frequency: float | None = None
    datetime: Annotated[str, Field(max_length=100)] | None = None
    header_bytes: Annotated[int, Field(ge=0, le=MAX_HEADER_BYTES)] = 0


class _Metadata(BaseModel):
    about: _Global = Field(alias="global")
    captures: list[_Capture] = []


def open_pair(
    meta: Source, path: Path | None, options: ReadOptions, files: ExitStack
) -> tuple[Iterator[Sweep], Source]:
    """The sweeps that some metadata describes, and the file beside it that they are read from."""
    metadata = _parse(meta)
    if path is None:
        raise BandwatchError("SigMF metadata has no samples: give its path, or pipe a .sigmf archive")
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    data_path = sibling(path, Path(metadata.about.dataset or stem + DATA).name)
    stored = Source(files.enter_context(data_path.open("rb")), meta.damage)
    return _sweeps(metadata, stored.unpacked(), options), stored


def sibling(path: Path, name: str) -> Path:
    """The file of that name, perhaps gzipped, in the same folder."""
    for candidate in (name, f"{name}.gz"):
        if candidate in (other.name for other in path.parent.iterdir() if other.is_file()):
            return path.with_name(candidate)
    raise BandwatchError(f"its other half, {name!r}, is not in the same folder")


def open_archive(
    source: Source, path: Path | None, options: ReadOptions, files: ExitStack
) -> tuple[Iterator[Sweep], Source]:
    """The sweeps of the one recording in an archive, and the member that they are read from."""
    stream: IO[bytes] = files.enter_context(path.open("rb") if path else TemporaryFile())  # noqa: SIM115
    if path is None:  # the samples may come before their metadata
        stream.writelines(iter(source.read, b""))
        stream.seek(0)
    try:
        archive = files.enter_context(tarfile.open(fileobj=stream))  # noqa: SIM115
        listed = islice(archive, MAX_ARCHIVED_FILES)
        members = {member.name: member for member in listed if member.isreg() and not member.issparse()}
    except (tarfile.TarError, EOFError, OSError, ValueError, zlib.error, lzma.LZMAError):
        raise BandwatchError("the archive is cut off or corrupt") from None
    stems = [name.removesuffix(META) for name in members if name.endswith(META) and "/._" not in f"/{name}"]
    if len(stems) != 1 or stems[0] + DATA not in members:
        raise BandwatchError(f"the archive must hold one {META} file and its {DATA} file: unpack it, and give one")
    meta, data = (
        Source(archive.extractfile(member), source.damage, member.size)  # type: ignore[arg-type]
        for member in (members[stems[0] + META], members[stems[0] + DATA])
    )
    return _sweeps(_parse(meta), data, options), data


def _parse(meta: Source) -> _Metadata:
    text = meta.as_text().read_fully(MAX_META_BYTES + 1)
    if len(text) > MAX_META_BYTES:
        raise BandwatchError(f"its SigMF metadata is over the limit of {MAX_META_BYTES >> 20} MB")
    try:
        metadata = _Metadata.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        key = " ".join(map(str, first["loc"]))
        raise BandwatchError(": ".join(filter(None, ["bad SigMF metadata", key, first["msg"]]))) from None
    if metadata.about.num_channels != 1:
        raise BandwatchError(f"it has {metadata.about.num_channels} channels, and only one can be read")
    return metadata


def _sweeps(metadata: _Metadata, data: Source, options: ReadOptions) -> Iterator[Sweep]:
    rate_hz = options.sample_rate_hz or metadata.about.sample_rate
    if rate_hz is None:
        raise BandwatchError("its metadata has no sample rate: give --sample-rate")
    cutter = IqCutter(options.sample_format or metadata.about.datatype, rate_hz, options)
    return cutter.sweeps(data, _captures(metadata.captures or [_Capture()], rate_hz, options))


def _captures(listed: list[_Capture], rate_hz: float, options: ReadOptions) -> list[Capture]:
    """A capture takes what it does not state from the one before, and joins that one if nothing changed."""
    read_stamp = StampReader(options)
    listed = sorted(listed, key=lambda entry: entry.sample_start)
    starts = [0, *(entry.sample_start for entry in listed[1:])]
    captures: list[Capture] = []
    centre_hz, end_s = None, 0.0
    for entry, start, stop in zip(listed, starts, [*starts[1:], math.inf], strict=True):
        centre_hz = next((hz for hz in (options.centre_hz, entry.frequency, centre_hz) if hz is not None), None)
        if centre_hz is None:
            raise BandwatchError("its metadata has no frequency: give --frequency, or 0 for offsets from the centre")
        time_s = read_stamp(entry.datetime) - (entry.sample_start - start) / rate_hz if entry.datetime else end_s
        if not is_time(time_s):
            raise BandwatchError(f"the capture from sample {start:,} has no valid date and time")
        goes_on = captures and captures[-1].centre_hz == centre_hz and abs(time_s - end_s) < MAX_DRIFT_S
        if goes_on and not entry.header_bytes:
            captures[-1] = captures[-1]._replace(samples=captures[-1].samples + stop - start)
        else:
            captures.append(Capture(centre_hz, time_s, stop - start, entry.header_bytes))
        end_s = time_s + (stop - start) / rate_hz
    return captures
