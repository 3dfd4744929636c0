"""The live sources over the stand-in dongle: the time and CPU of a sweep, and how soon a fault is noticed.

python -m benchmarks.receivers [--sweeps 10]
"""

import argparse
import os
import tempfile
import time
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from bandwatch_node.sources import ReceiverError, SourceSettings, open_source
from tests.receivers.helpers import RtlTcpServer
from tests.receivers.standin import StandIn

FM_BAND = [(88e6, 108e6)]
RTL_POWER = "pipe:rtl_power -f 88M:108M:10k -i 1 -g 30"


def measure_sweeps(name: str, settings: SourceSettings, ranges_hz: list[tuple[float, float]], count: int) -> None:
    opened_s = time.monotonic()
    with open_source(settings, ranges_hz) as source:
        sweeps = iter(source)
        first = next(sweeps)
        began_s, cpu_s = time.monotonic(), time.process_time()
        for _ in islice(sweeps, count):
            pass
        wall_s, cpu_s = time.monotonic() - began_s, time.process_time() - cpu_s
    hops = first.grid.hop_of_bin[-1] + 1
    print(
        f"{name:34} first sweep after {began_s - opened_s:5.2f} s, then {hops} hops in {wall_s / count:.2f} s,"
        f" on {cpu_s / wall_s:.1%} of a core"
    )


def measure_fault(name: str, source: str, dongle: StandIn, fault: str) -> None:
    with open_source(SourceSettings(source=source), FM_BAND) as receiver:
        sweeps = iter(receiver)
        list(islice(sweeps, 3))
        dongle.set(**{fault: True})
        began_s = time.monotonic()
        with suppress(ReceiverError):
            list(sweeps)
        print(f"{f'{name}, {fault}':34} noticed after {time.monotonic() - began_s:.1f} s   goal: within seconds")
    dongle.reset()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=10)
    count = parser.parse_args().sweeps
    with tempfile.TemporaryDirectory() as folder:
        dongle = StandIn(Path(folder))
        os.environ.update(dongle.variables)
        measure_sweeps("USB", SourceSettings(), FM_BAND, count)
        measure_sweeps("USB, settle 6 ms", SourceSettings(settle=0.006), FM_BAND, count)
        measure_sweeps("USB, settle 6 ms, a wide range", SourceSettings(settle=0.006), [(88e6, 288e6)], 1)
        dongle.set(tones=((98e6, 600),))
        measure_sweeps("USB, the highest gain clips", SourceSettings(), FM_BAND, 1)
        dongle.reset()
        for fault in "hang", "unplugged":
            measure_fault("USB", "rtlsdr", dongle, fault)
            measure_fault("rtl_power -i 1", RTL_POWER, dongle, fault)
            with closing(RtlTcpServer(Path(folder, "log"))) as server:
                measure_fault("rtl_tcp", server.source, dongle, fault)
        with closing(RtlTcpServer(Path(folder, "log"))) as server:
            measure_sweeps("rtl_tcp", SourceSettings(source=server.source), FM_BAND, count)


if __name__ == "__main__":
    main()
