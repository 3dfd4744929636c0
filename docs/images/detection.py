"""Draws detection.png. Run: python docs/images/detection.py"""

from pathlib import Path

from matplotlib.figure import Figure

from bandwatch import Detector, Grid, Status
from bandwatch.simulate import Receiver, Scene, Transmitter

SIGNALS = {
    "wide and faint": Transmitter(434.3e6, 437.4e6, -6),
    "2 bins": Transmitter(438.85e6, 438.8875e6, 0),
    "neighbours": Transmitter(440.3e6, 440.8e6, 4),
    "": Transmitter(440.86e6, 441.36e6, 2),
    "across two hops": Transmitter(442.2e6, 443.3e6, -2),
}

grid = Grid.regular(433e6, 18_750, 896, hop_bins=128)
detector = Detector()
*_, decision = map(detector.detect, Receiver(Scene(SIGNALS.values(), seed=1), grid, averages=128).sweeps(30))
mhz = grid.centre_hz / 1e6

figure = Figure(figsize=(10, 5), layout="constrained")
levels, heights = figure.subplots(2, sharex=True)
levels.plot(mhz, decision.sweep.power_db, linewidth=0.6, label="one sweep")
levels.plot(mhz, decision.floor_db, color="black", linewidth=1, label="fitted floor")
levels.set(ylabel="level (dB)", title="1. Fit the floor: a passband that all hops share, on a slow trend")
levels.legend(loc="upper right")
heights.plot(mhz, decision.evidence, linewidth=0.6)
for status, colour in (Status.OCCUPIED, "tab:red"), (Status.SPUR, "goldenrod"):
    for start, stop in zip(*grid.runs(decision.status == status), strict=True):
        heights.axvspan(grid.low_hz[start] / 1e6, grid.high_hz[stop - 1] / 1e6, color=colour, alpha=0.25)
for name, signal in SIGNALS.items():
    heights.text((signal.start_hz + signal.stop_hz) / 2e6, 17.5, name, ha="center")
heights.text(mhz[decision.status == Status.SPUR][0] + 0.1, 17.5, "spur: unknown")
heights.set(xlabel="frequency (MHz)", ylabel="height (spreads)", ylim=(-4, 20), xlim=(mhz[0], mhz[-1]))
heights.set_title("2. Gather the evidence above it along frequency: red is occupied")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
