"""Transmissions missed on a simulated dongle: `auto` against the paper's method and thresholds tuned with the truth."""

import argparse

import numpy as np
from scipy.ndimage import percentile_filter, uniform_filter1d

from bandwatch import Detector, Grid
from bandwatch.simulate import Receiver, Scene, Transmitter

GRID = Grid.regular(470e6, 18_750, 2048, hop_bins=128)
SWEEPS = 60
FALSE_SHARE = 0.002
GUARD_BINS = 4  # beside a transmission or a spur, a mark is no false alarm


def site(rng):
    """A TV channel or two, FM-wide and narrow signals at -8 to 15 dB, of which half never switch off."""
    widths = rng.permutation(np.r_[np.full(rng.integers(3), 406), rng.integers(8, 80, 8), rng.integers(2, 4, 8)])
    gaps = 12 + rng.dirichlet(np.ones(len(widths) + 1))[:-1] * (GRID.bins - (widths + 12).sum())
    stops = (gaps + widths).cumsum().astype(int)
    transmitters = [
        Transmitter(GRID.low_hz[stop - width], GRID.high_hz[stop - 1], rng.uniform(-8, 15), duty=rng.choice([0.5, 1]))
        for width, stop in zip(widths, stops, strict=True)
    ]
    return Receiver(Scene(transmitters, int(rng.integers(1 << 30))), GRID, averages=int(rng.choice([64, 256, 1024])))


def margin(power_db):
    return power_db - np.quantile(power_db, 0.2, axis=1, keepdims=True)


def cfar(power_db):
    return power_db - percentile_filter(power_db, 25, size=(1, 257))


def flattened(power_db):
    """The passband that the hops share is taken out before the order-statistic CFAR, and three bins are averaged."""
    hops_db = power_db.reshape(SWEEPS, -1, GRID.spans[0].hop_bins)
    passband_db = np.median(hops_db - np.median(hops_db, axis=2, keepdims=True), axis=(0, 1))
    return cfar(uniform_filter1d((hops_db - passband_db).reshape(SWEEPS, -1), 3))


def score(receiver):
    """For each method: transmissions missed and sent, and clear bins marked and in all."""
    scene, sweeps = receiver.scene, list(receiver.sweeps(SWEEPS))
    is_used = np.array([scene.truth(GRID, sweep.time_s) for sweep in sweeps])
    is_used[:, receiver.spur_bins] = True
    is_clear = uniform_filter1d(is_used * 1.0, 2 * GUARD_BINS + 1) < 1e-9
    marks = {name: Detector(name) for name in ("auto", "kmeans")}
    marks = {name: np.array([detector.detect(sweep).occupied for sweep in sweeps]) for name, detector in marks.items()}
    for threshold in margin, cfar, flattened:
        height_db = threshold(np.array([sweep.power_db for sweep in sweeps]))
        marks[threshold.__name__] = height_db > np.quantile(height_db[is_clear], 1 - FALSE_SHARE)
    sent = [
        (index, GRID.touching(transmitter.start_hz, transmitter.stop_hz))
        for index, sweep in enumerate(sweeps)
        for transmitter, is_on in zip(scene.transmitters, scene.on_air(sweep.time_s), strict=True)
        if is_on
    ]
    return {
        name: (sum(marked[at].mean() < 0.5 for at in sent), len(sent), marked[is_clear].sum(), is_clear.sum())
        for name, marked in marks.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=40)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    scores = [score(site(rng)) for _ in range(options.sites)]
    for name in scores[0]:
        missed, sent, false, clear = np.sum([one[name] for one in scores], axis=0)
        print(f"{name:10} missed {missed / sent:6.1%}  false {false / clear:.3%}")


if __name__ == "__main__":
    main()
