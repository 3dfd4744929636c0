"""Simulated fleets, and ways to score what a zone makes of them."""

from dataclasses import replace

import numpy as np

from bandwatch import Detector, Grid, Status
from bandwatch.simulate import Receiver, Scene, Transmitter
from bandwatch.wire import as_reported
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.zone import Zone
from benchmarks.ideal_node import decide
from tests.system import scripted

GRID = Grid.regular(428e6, 10e3, 1024, hop_bins=128)  # with a clock harmonic at 432 MHz
NAMES = "abcdefghi"


def slot(number, width_hz=200e3):
    """One of 16 ranges, clear of the hops' centres and of the clock's harmonic, and at no regular spacing."""
    start_hz = GRID.start_hz + 640e3 * number + 60e3 + 20e3 * (7 * number % 16)
    return start_hz, start_hz + width_hz


def stations(snr_db=10.0, slots=range(8), **keywords):
    return [Transmitter(*slot(number), snr_db, **keywords) for number in slots]


def heard(scene, name, times_s, grid=GRID, **keywords):
    """What a node that knows its floor reports."""
    receiver = Receiver(scene, grid, name, **keywords)
    return [as_reported(decide(receiver, time_s)) for time_s in times_s]


def detected(scene, name, times_s, grid=GRID, **keywords):
    """What a node with the default detector reports."""
    receiver, detector = Receiver(scene, grid, name, **keywords), Detector()
    return [as_reported(detector.detect(receiver.sweep(time_s))) for time_s in times_s]


def fleet(transmitters, nodes, sweeps, node=heard, seed=1):
    scene = Scene(transmitters, seed)
    return {name: node(scene, name, range(sweeps)) for name in NAMES[:nodes]}


def said(*signals, time_s=0.0, grid=GRID, **keywords):
    """A decision in which exactly these ranges are occupied."""
    return scripted.decided(*signals, time_s=time_s, grid=grid, **{"duration_s": 0.0} | keywords)


def with_status(decision, range_hz, status):
    changed = decision.status.copy()
    changed[decision.grid.touching(*range_hz)] = status
    return replace(decision, status=changed)


def fused(recordings, rule="auto", **keywords):
    return list(fuse_decisions(recordings, Zone(rule, **keywords)))


def fused_once(words, rule="auto", **keywords):
    """The decision on one word from each node."""
    [verdict] = fused({name: [word] for name, word in zip(NAMES, words, strict=False)}, rule, **keywords)
    return verdict.decision


def statuses(decision, range_hz):
    return {Status(code) for code in decision.status[decision.grid.touching(*range_hz)].tolist()}


def is_found(decision, range_hz):
    return decision.occupied[decision.grid.touching(*range_hz)].mean() >= 0.5


def rates(verdicts, transmitters, seed=1):
    """The share of transmissions missed, and of clear bins called occupied."""
    scene, missed, false = Scene(transmitters, seed), [], []
    for decision, *_ in verdicts:
        on_air = [one for one, is_on in zip(transmitters, scene.on_air(decision.time_s), strict=True) if is_on]
        missed += [not is_found(decision, (one.start_hz, one.stop_hz)) for one in on_air]
        is_near = np.convolve(scene.truth(decision.grid, decision.time_s), np.ones(9), "same") > 0
        false.append(decision.occupied[~is_near].mean())
    return np.mean(missed or 0), np.mean(false)
