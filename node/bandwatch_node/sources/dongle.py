"""An RTL-SDR on USB, driven through a child process that can be killed when the dongle hangs."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from bandwatch.units import format_seconds
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import TIMEOUT_S, ReceiverError
from bandwatch_node.sources.tuner import DIRECT_SAMPLING_MODES, identify

# Nobody has published for how long old samples linger. Reports of a retune's whole time reach about 50 ms.
SETTLE_S = 0.06
STARTING_S = 15.0  # for Python to start from a slow card, and for the dongle to open
CLOSING_S = 1.0
PIPE_BYTES = 1 << 17  # a usual capture passes in one piece

NO_DONGLE = "no RTL-SDR dongle was found: plug one in, or try --source sim"
LIBRARY_FIX = "install it with `pip install --force-reinstall 'pyrtlsdr[lib]'`"
NO_ACCESS, NO_DEVICE, BUSY = -3, -4, -6  # the codes of libusb
USB_ERRORS = {
    NO_ACCESS: "no permission to open the dongle: `bandwatch doctor` says how to get it",
    NO_DEVICE: "the dongle was unplugged",
    BUSY: "the dongle is in use: stop the node, other program or kernel TV driver that holds it",
}


class DongleProcess:
    """The child process. `dongles` lists what is plugged in, by product, serial and libusb's code for the look-up."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("dongle_process.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # librtlsdr chatters at every retune
            pipesize=PIPE_BYTES,
            start_new_session=True,  # so that Ctrl-C leaves it to us to close the dongle
        )
        self._talker = ThreadPoolExecutor(1, "dongle")  # so that we can stop waiting, even for what cannot be killed
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self.dongles: list[dict[str, Any]] = self.ask(STARTING_S)["dongles"]

    def ask(self, timeout_s: float, **request: Any) -> dict[str, Any]:
        """Send a request, if there is one, and take the answer. Any failure ends the process."""
        try:
            answer = self._talker.submit(self._exchange, request).result(timeout_s)
        except TimeoutError:
            self._process.kill()
            answer = {"died": f"the dongle hangs: it has not answered for {format_seconds(round(timeout_s, 1))}"}
        except (OSError, ValueError):
            answer = {"died": "the dongle's driver has crashed"}
        except KeyboardInterrupt:
            self.close()  # or Python would wait at its exit for the thread that waits for the answer
            raise
        if failure := _failure(answer):
            self.close()
            raise ReceiverError(failure)
        return answer

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        if request:
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()
        answer = json.loads(self._answers.readline())
        if "size_bytes" in request and not answer:
            answer["samples"] = self._answers.read(request["size_bytes"])
            if len(answer["samples"]) < request["size_bytes"]:
                raise BrokenPipeError
        return answer

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        if not self._has_ended():
            self._process.kill()
        if self._has_ended():
            self._answers.close()

    def _has_ended(self) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_S)
        return self._process.returncode is not None


def _failure(answer: dict[str, Any]) -> str | None:
    if "no_library" in answer:
        return f"librtlsdr cannot be loaded ({answer['no_library']}): {LIBRARY_FIX}"
    if "error" in answer:
        return USB_ERRORS.get(answer["code"], f"the dongle has failed, or was unplugged: {answer['error']}")
    return answer.get("died")


def pick(dongles: list[dict[str, Any]], serial: str) -> int:
    """The index of the dongle with this serial, or of the first one if the serial is empty."""
    if not dongles:
        raise ReceiverError(NO_DONGLE)
    serials = [dongle["serial"] for dongle in dongles]
    if not serial:
        return 0
    if serial in serials:
        return serials.index(serial)
    unread = next((USB_ERRORS[dongle["code"]] for dongle in dongles if dongle["code"] in USB_ERRORS), None)
    raise ReceiverError(unread or f"no dongle has the serial {serial!r}: found {', '.join(map(repr, serials))}")


class Dongle:
    """A Tuner on USB."""

    def __init__(self, settings: SourceSettings, rate_hz: int) -> None:
        self._bytes_per_s = 2 * rate_hz
        self.settle_s = SETTLE_S if settings.settle is None else settings.settle
        self._timeout_s = settings.timeout or TIMEOUT_S
        self._process = DongleProcess()
        try:
            index = pick(self._process.dongles, settings.target)
            opened = self._process.ask(
                STARTING_S,
                index=index,
                rate_hz=rate_hz,
                ppm=settings.ppm,
                bias_tee=settings.bias_tee,
                direct_sampling=DIRECT_SAMPLING_MODES[settings.direct_sampling],
                stale_bytes=round(self.settle_s * self._bytes_per_s),
            )
            self.chip = identify(settings, opened["tuner_type"], self._process.dongles[index]["product"])
        except BaseException:
            self.close()
            raise
        self.name = f"RTL-SDR {self._process.dongles[index]['serial']} ({self.chip.name})"

    def capture(self, centre_hz: int, gain: int, size_bytes: int) -> bytes:
        timeout_s = self._timeout_s + self.settle_s + size_bytes / self._bytes_per_s
        return self._process.ask(timeout_s, centre_hz=centre_hz, gain=gain, size_bytes=size_bytes)["samples"]

    def close(self) -> None:
        self._process.close()
