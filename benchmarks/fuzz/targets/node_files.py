"""What a node reads from its own card: the enrolment with its settings, a calibration, and the spool."""

import atexit
import logging
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from bandwatch.spectrum import Sweep
from bandwatch.wire.enrolment import Enrolment, write_enrolment
from bandwatch_node.config import load_config
from bandwatch_node.sources.calibration import Calibration, Spur
from bandwatch_node.uplink.spool import Spool, key_of
from tests.wire.samples import eventful_report
from tests.wire.test_enrolment import FIELDS

FOLDER = Path(tempfile.mkdtemp(prefix="bandwatch-fuzz-"))
FILE = FOLDER / "000000000001.spool"  # a name that suits all three
SETTINGS = 'source = "rtl_tcp://shed:1"\nranges = "88M:108M"\nbin_width = "10k"\nppm = 3\ndaily_cap = "20MB"\n'

atexit.register(shutil.rmtree, FOLDER)
logging.disable()


def seeds() -> list[bytes]:
    with closing(Spool(FOLDER, 1 << 20, "boot")) as spool:
        spool.add(eventful_report(), 0.0)
    spooled = FILE.read_bytes()
    write_enrolment(FILE, Enrolment(**FIELDS))
    settings = [line for line in (FILE.read_text() + SETTINGS).splitlines() if not line.startswith("#")]
    shape = {"spans": [(1e8, 1e4, 8, 4)], "passbands_db": [(-1, 1, 1, -1)], "spurs": [Spur(2, 3, -40)]}
    calibration = Calibration(time="now", receiver="sim", gain_db=None, floor_db=-50, **shape)
    return [spooled, "\n".join(settings).encode(), calibration.model_dump_json().encode()]


def run(data: bytes) -> None:
    FILE.write_bytes(data)
    if data.startswith(b"{"):
        calibration = Calibration.load(FILE)
        calibration.apply(Sweep(0.0, calibration.grid, calibration.shape_db - 50))
    elif data.startswith(b"bandwatch"):
        with closing(Spool(FOLDER, 1 << 20, "boot")) as spool:
            while keys := [key_of(report) for _, report in spool.backlog()]:
                spool.remove(keys[0])
    else:
        load_config(FILE, FOLDER)
