"""Simulated zones, taken through the nodes' detectors, the wire's encoding and the combiner, to a training's sample."""

import numpy as np

from bandwatch import Detector, Grid
from bandwatch.simulate import Receiver, Scene, Transmitter
from bandwatch.wire import as_reported
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.zone import Zone
from bandwatch_fusion.learning.sample import Sampler, still_believed, witnesses

GRID = Grid.regular(600e6, 18750, 2048, hop_bins=128)
AVERAGES = 64
GAP_BINS = 12


def transmitter(first_bin, width, score_db, **options):
    """`score_db` is 10 log10(SNR x sqrt(averages x width)): how far its summed bins stand above their noise."""
    snr_db = score_db - 5 * np.log10(AVERAGES * width)
    return Transmitter(GRID.low_hz[first_bin], GRID.low_hz[first_bin + width], snr_db, **options)


def scattered(rng, count, bins=GRID.bins):
    """(first bin, width) of channels of 8 to 39 bins that keep apart, in no order."""
    widths = rng.integers(8, 40, count)
    slots = widths + GAP_BINS
    firsts = np.sort(rng.integers(0, bins - slots.sum(), count)) + slots.cumsum() - slots + GAP_BINS // 2
    return rng.permutation(np.column_stack([firsts, widths])).tolist()


def faint_transmitter(rng, first_bin, width, **options):
    return transmitter(
        first_bin, width, rng.uniform(5, 11), duty=rng.uniform(0.3, 0.7), hold_s=rng.uniform(1, 4), **options
    )


def receivers(transmitters, count, seed=0, grid=GRID):
    scene = Scene(transmitters, seed, shadowing_db=4, fading_db=2)
    return [Receiver(scene, grid, f"node{index}", AVERAGES) for index in range(count)]


def sample_of(receivers, rounds, method="auto", start_s=0.0):
    def reports(receiver):
        detector = Detector(method)
        return (as_reported(detector.detect(sweep)) for sweep in receiver.sweeps(rounds, start_s))

    sampler = Sampler(receivers[0].grid)
    for verdict in fuse_decisions({receiver.name: reports(receiver) for receiver in receivers}, Zone()):
        sampler.add(witnesses(verdict, method, has_model=False), max_bytes=1 << 25)
    return sampler.pack(still_believed(verdict.trust, method))
