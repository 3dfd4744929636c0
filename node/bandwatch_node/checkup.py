"""The checks of `bandwatch doctor`. Each says what it found, and a failure says how to mend it."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.units import format_range_hz, format_seconds, format_time
from bandwatch_node.config import NodeConfig
from bandwatch_node.sources import SourceSettings
from bandwatch_node.sources.calibration import Calibration, calibration_folder
from bandwatch_node.sources.dongle import NO_ACCESS, DongleProcess
from bandwatch_node.sources.opening import open_uncalibrated
from bandwatch_node.uplink.link import ping

TV_DRIVER = Path("/sys/bus/usb/drivers/dvb_usb_rtl28xxu")
LARGEST_SKEW_S = 2.0  # NTP keeps a clock within a small fraction of this
SAMPLED_HZ = 1e6  # one hop

TV_DRIVER_FIX = (
    f"echo 'blacklist {TV_DRIVER.name}' | sudo tee /etc/modprobe.d/bandwatch.conf && sudo rmmod {TV_DRIVER.name}"
)
PERMISSION_FIX = (
    """echo 'SUBSYSTEM=="usb", ATTRS{idVendor}=="0bda", ATTRS{idProduct}=="283[28]", GROUP="plugdev", MODE="0660"'"""
    " | sudo tee /etc/udev/rules.d/60-bandwatch.rules && sudo usermod -aG plugdev $USER"
    "\nthen plug the dongle in again, and log in again"
)
CLOCK_FIX = "sudo timedatectl set-ntp true"


class Finding(NamedTuple):
    check: str
    outcome: Literal["ok", "FAIL", "skip"]
    text: str
    fix: str = ""  # where the text does not give it already


def check_receiver(settings: SourceSettings, ranges_hz: Sequence[tuple[float, float]]) -> Iterator[Finding]:
    if settings.kind == "-":
        yield Finding("receiver", "skip", "standard input is not read here")
        return
    if settings.kind == "rtlsdr":
        findings = [*_check_usb(), check_tv_driver()]
        yield from findings
        if any(finding.outcome == "FAIL" for finding in findings):
            yield Finding("dongle", "skip", "mend the above first")
            return
    yield _check_sweep(settings, ranges_hz)


def _check_usb() -> Iterator[Finding]:
    try:
        with closing(DongleProcess()) as process:
            dongles = process.dongles
    except BandwatchError as error:
        yield Finding("library", "FAIL", str(error))
        return
    yield Finding("library", "ok", "pyrtlsdr and librtlsdr load")
    if not dongles:
        yield Finding("permissions", "skip", "there is no dongle to try")
    elif any(dongle["code"] == NO_ACCESS for dongle in dongles):
        yield Finding("permissions", "FAIL", "this user may not open the dongle", PERMISSION_FIX)
    else:
        yield Finding("permissions", "ok", f"can open {', '.join(dongle['serial'] for dongle in dongles)}")


def check_tv_driver(driver: Path = TV_DRIVER) -> Finding:
    if any(driver.glob("*:*")):  # a link for each USB interface that it holds
        return Finding("kernel driver", "FAIL", "the kernel's TV driver holds the dongle", TV_DRIVER_FIX)
    return Finding("kernel driver", "ok", "the kernel's TV driver holds no dongle")


def _check_sweep(settings: SourceSettings, ranges_hz: Sequence[tuple[float, float]]) -> Finding:
    check = "dongle" if settings.kind == "rtlsdr" else "receiver"
    # A whole sweep may take minutes. The ends of each range show as well that the tuner gets there.
    ends_hz = [(start_hz, min(start_hz + SAMPLED_HZ, stop_hz)) for start_hz, stop_hz in ranges_hz]
    ends_hz += [(max(stop_hz - SAMPLED_HZ, start_hz), stop_hz) for start_hz, stop_hz in ranges_hz]
    try:
        with open_uncalibrated(settings, ends_hz, None) as source:
            sweep = next(iter(source))
    except BandwatchError as error:
        fix = "start rtl_tcp there with `-a 0.0.0.0`, and stop its other client" if settings.kind == "rtl_tcp" else ""
        return Finding(check, "FAIL", str(error), fix)
    if sweep.is_overloaded:
        return Finding(check, "FAIL", f"{source.name} is overloaded", "lower the gain, or fit an attenuator")
    if not np.isfinite(sweep.power_db).any():
        return Finding(check, "FAIL", f"{source.name} gives no levels", "plug it in again, through a powered hub")
    return Finding(check, "ok", f"{source.name} gives sweeps, at about {np.nanmedian(sweep.power_db):.0f} dB")


def check_calibrations() -> Iterator[Finding]:
    paths = sorted(calibration_folder().glob("*.json"))
    if not paths:
        yield Finding("calibration", "skip", "there is none, and none is needed")
    for path in paths:
        try:
            found = Calibration.load(path)
            covered = format_range_hz(found.grid.start_hz, found.grid.stop_hz)
            yield Finding("calibration", "ok", f"{covered}, of {found.time!r}, for {found.receiver!r}")
        except BandwatchError as error:
            yield Finding("calibration", "FAIL", str(error), "run `bandwatch calibrate`, or remove the file")


def check_key(config: NodeConfig) -> Finding:
    if os.name == "posix" and config.path.stat().st_mode & 0o007:
        return Finding(
            "key", "FAIL", f"every user can get at the secret key in {config.path}", f"chmod o= {config.path}"
        )
    return Finding("key", "ok", f"node {config.enrolment.name!r}, from {config.path}")


def check_center(config: NodeConfig | None) -> Iterator[Finding]:
    """The center, and then our clock, which is best judged by the center's."""
    skew_s = None
    if config is None:
        yield Finding("center", "skip", "there is no key to try")
    else:
        try:
            skew_s = ping(config.enrolment)
            yield Finding("center", "ok", f"{config.enrolment.center} answers, and accepts the key")
        except BandwatchError as error:
            fix = "check that `bandwatch fusion` runs there, that its port is open, and that this node is enrolled"
            yield Finding("center", "FAIL", str(error), fix)
    yield check_clock(time.time(), skew_s)


def check_clock(now_s: float, skew_s: float | None) -> Finding:
    now = format_time(round(now_s))
    if skew_s is None:
        if now_s < Path(__file__).stat().st_mtime:
            return Finding("clock", "FAIL", f"it reads {now}, which is before bandwatch was installed", CLOCK_FIX)
        return Finding("clock", "ok", f"it reads {now}; there is no center to compare with")
    if abs(skew_s) > LARGEST_SKEW_S:
        way = "ahead of" if skew_s > 0 else "behind"
        return Finding("clock", "FAIL", f"it is {format_seconds(abs(skew_s))} {way} the center's", CLOCK_FIX)
    return Finding("clock", "ok", "it agrees with the center's")
