"""The only code that touches pyrtlsdr. It runs as a script in a process of its own; dongle.py is the other end.

A read from a wedged dongle never returns and keeps the dongle claimed, and after an error pyrtlsdr holds a freed
pointer. Ending the process is the one cure for both.

Requests are lines of JSON: first the set-up, then one for each capture. Each answer is a line of JSON, which a
capture's bytes follow.
"""

import ctypes
import importlib.util
import json
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, BinaryIO

USB_PACKET_BYTES = 512  # reads must be multiples of this
CLOSING_S = 1.0  # how long the dongle gets to close once the parent has gone


def requests() -> Iterator[dict[str, Any]]:
    """The parent's requests. The process ends with the parent, also while it is stuck in the library."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        lines.put("")
        time.sleep(CLOSING_S)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    return map(json.loads, iter(lines.get, ""))


def answer(out: BinaryIO, samples: Any = b"", **fields: Any) -> None:
    out.write(json.dumps(fields).encode() + b"\n")
    out.write(samples)
    out.flush()


def list_dongles(library: Any) -> list[dict[str, Any]]:
    dongles = []
    for index in range(library.rtlsdr_get_device_count()):
        texts = [(ctypes.c_ubyte * 256)() for _ in range(3)]
        code = library.rtlsdr_get_device_usb_strings(index, *texts)
        _, product, serial = (repr(ctypes.string_at(text))[2:-1] for text in texts)  # printable
        dongles.append({"product": product, "serial": serial, "code": code})
    return dongles


def import_driver() -> Any:
    """pyrtlsdr's module `rtlsdr.rtlsdr` alone. The package would bring numpy, asyncio and a server, for 25 MB more."""
    package = importlib.util.find_spec("rtlsdr")
    if package is None:
        raise ImportError("pyrtlsdr is not installed")
    sys.modules["rtlsdr"] = importlib.util.module_from_spec(package)
    sys.modules["numpy"] = None  # type: ignore[assignment]
    return importlib.import_module("rtlsdr.rtlsdr")


def serve(out: BinaryIO, inbox: Iterator[dict[str, Any]]) -> None:
    rtlsdr = import_driver()
    answer(out, dongles=list_dongles(rtlsdr.librtlsdr))
    if (setup := next(inbox, None)) is None:
        return
    dongle = rtlsdr.RtlSdr(setup["index"])
    dongle.set_sample_rate(setup["rate_hz"])
    dongle.set_agc_mode(False)
    dongle.set_bias_tee(setup["bias_tee"])
    if setup["ppm"]:  # setting the present value is an error
        dongle.set_freq_correction(setup["ppm"])
    if setup["direct_sampling"]:
        dongle.set_direct_sampling(setup["direct_sampling"])
    answer(out, tuner_type=dongle.get_tuner_type())

    stale_bytes = -(-setup["stale_bytes"] // USB_PACKET_BYTES) * USB_PACKET_BYTES
    centre_hz = gain = None
    for request in inbox:
        skipped_bytes = 0
        if request["gain"] != gain:
            gain, skipped_bytes = request["gain"], stale_bytes
            dongle.set_gain(gain / 10)
        if request["centre_hz"] != centre_hz:
            centre_hz, skipped_bytes = request["centre_hz"], stale_bytes
            dongle.set_center_freq(centre_hz)
        rtlsdr.librtlsdr.rtlsdr_reset_buffer(dongle.dev_p)
        answer(out, memoryview(dongle.read_bytes(skipped_bytes + request["size_bytes"]))[skipped_bytes:])
    dongle.set_bias_tee(False)
    dongle.close()


def main() -> None:
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the libraries print, and that must not land among the samples
    try:
        serve(out, requests())
    except (ImportError, AttributeError) as error:  # the second is how an old librtlsdr shows
        answer(out, no_library=str(error))
    except OSError as error:
        answer(out, error=str(error), code=error.errno)
    os._exit(0)


if __name__ == "__main__":
    main()
