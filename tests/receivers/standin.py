"""Builds and steers the stand-in librtlsdr."""

import os
import subprocess
from dataclasses import astuple, dataclass, replace
from pathlib import Path

SOURCE = Path(__file__).with_name("librtlsdr.c")


@dataclass(frozen=True)
class Behaviour:
    """What the dongle does, in the order that the library reads it. Levels are converter steps at the highest gain."""

    dongles: int = 1  # the serials are 00000001 and ROOF
    tuner: int = 5  # R820T
    noise: float = 6.0
    dc: float = 3.0
    stale_s: float = 0.0  # for how long samples still come from the old frequency after a retune
    fast: bool = False  # serve canned noise at full speed; counts when the dongle is opened
    hang: bool = False
    unplugged: bool = False
    denied: bool = False
    tones: tuple[tuple[float, float], ...] = ()  # frequency and level; above 127 clips


class StandIn:
    """An imaginary dongle, for programs that run with `env`."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        library = folder / "librtlsdr.so.0"
        subprocess.run(
            ["cc", "-O2", "-fcx-limited-range", "-shared", "-fPIC", SOURCE, "-o", library, "-lm"], check=True
        )
        # pyrtlsdr asks this package for its library before it looks anywhere else.
        (folder / "pyrtlsdrlib.py").write_text(f"import ctypes\nload_librtlsdr = lambda: ctypes.CDLL({str(library)!r})")
        self.variables = dict.fromkeys(["STANDIN_DIR", "LD_LIBRARY_PATH", "PYTHONPATH", "XDG_STATE_HOME"], str(folder))
        self.reset()

    @property
    def env(self):
        return os.environ | self.variables

    def reset(self):
        self.behaviour = Behaviour()
        (self.folder / "calls").write_text("")
        self.set()

    def set(self, **changes):
        """Change some of the behaviour, also under a running program."""
        self.behaviour = replace(self.behaviour, **changes)
        *switches, tones = astuple(self.behaviour)
        numbers = [*switches, *(number for tone in tones for number in tone)]
        (self.folder / "next").write_text(" ".join(str(float(number)) for number in numbers))
        (self.folder / "next").replace(self.folder / "settings")

    def calls(self, name):
        """The values that were set so far for `centre`, `rate`, `gain`, `ppm`, `bias_tee` and so on."""
        calls = map(str.split, (self.folder / "calls").read_text().splitlines())
        return [int(value) for call, value in calls if call == name]

    def bytes_served(self):
        """By all the programs that have closed the dongle since the last reset."""
        return sum(self.calls("served"))
