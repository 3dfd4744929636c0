from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from bandwatch import Detector, Grid
from bandwatch.detect.channels import NoiseMeter
from bandwatch.detect.model import Model
from bandwatch.simulate import Receiver, Scene, Transmitter
from bandwatch_fusion.learning.labels import Labels
from bandwatch_fusion.learning.results import Job
from bandwatch_fusion.learning.sample import Sample
from bandwatch_fusion.learning.segments import find_segments
from bandwatch_fusion.learning.training import train
from benchmarks import learning as benchmark
from tests.learning import zones
from tests.learning.zones import GRID

LATER_S = 1000.0


@pytest.fixture(scope="module")
def receivers():
    return benchmark.make_zone(7, LATER_S)


@pytest.fixture(scope="module")
def sample(receivers):
    return zones.sample_of(receivers, 60)


@pytest.fixture(scope="module")
def model(sample):
    return Model.from_bytes(train(Job("auto", "v1", sample)).model)


@pytest.fixture(scope="module")
def network(sample):
    return Model.from_bytes(train(Job("nn-em", "v1", sample)).model)


@pytest.fixture(scope="module")
def silence():
    return zones.sample_of(zones.receivers([], 2), 45)


def errors(receivers, **options):
    counts = Counter()
    for receiver in receivers:
        counts.update(benchmark.errors(receiver, Detector(**options), receiver.sweeps(70, LATER_S)))
    return counts


def test_the_channels_are_the_transmitters_that_the_zone_shares(receivers, model):
    known = [(one.start_hz, one.stop_hz) for one in receivers[0].scene.transmitters[:24]]
    off_hz = abs(np.column_stack([model.learned.start_hz, model.learned.stop_hz])[:, None] - known).max(axis=2)
    is_match = off_hz <= 2 * GRID.spans[0].bin_hz
    assert is_match.any(axis=0).sum() >= 22
    assert (~is_match.any(axis=1)).sum() <= 2


def test_a_node_misses_less_on_known_channels_and_no_more_elsewhere(receivers, model):
    before, after = errors(receivers), errors(receivers, model=model)
    assert after["missed known"] < 0.72 * before["missed known"]
    assert after["false"] <= 0.002 * after["clear"]
    assert after["missed new"] <= before["missed new"]
    assert after["missed alone"] <= before["missed alone"]


def test_the_zones_network_halves_the_wrong_bins(receivers, network):
    assert errors(receivers[:2], model=network)["wrong"] < errors(receivers[:2], method="nn-em")["wrong"] / 2


@pytest.mark.parametrize(("width", "snr_db"), [(2, 25), (30, 0), (30, 50), (300, 20)])
def test_a_network_from_faint_signals_hears_any_strong_one(network, width, snr_db):
    signal = Transmitter(GRID.low_hz[1001], GRID.low_hz[1001 + width], snr_db, from_s=10)
    detector = Detector(model=network)
    share = np.mean([detector.detect(sweep).occupied for sweep in Receiver(Scene([signal]), GRID).sweeps(30)][10:], 0)
    assert share[1001 : 1001 + width].mean() > 0.9
    assert share[950 : 1050 + width].sum() < width + 16, share[976 : 1030 + width : 8]  # a coefficient at each edge


def test_a_network_learns_nothing_from_what_faulty_nodes_make_up():
    phantoms = Scene([zones.transmitter(*at, 20, duty=0.5) for at in zones.scattered(np.random.default_rng(0), 20)])
    receivers = [*zones.receivers([], 3), *(Receiver(phantoms, GRID, name) for name in ("x1", "x2"))]
    result = train(Job("nn-em", "v1", zones.sample_of(receivers, 45, "nn-em")))
    assert result.outcome == "promoted", result
    detector = Detector(model=Model.from_bytes(result.model))
    assert np.mean([detector.detect(sweep).occupied for sweep in receivers[0].sweeps(30, LATER_S)]) < 0.005


def test_a_model_that_lost_its_channels_is_rejected(sample, model):
    few = Model(
        "auto", "few", {name: array[:3] if array.ndim else array for name, array in vars(model.learned).items()}
    )
    result = train(Job("auto", "v2", sample, model.to_bytes(), few.to_bytes()))
    assert (result.outcome, result.reason, result.model) == ("rejected", "worse than the model in use", b"")


def test_a_model_that_raises_false_alarms_is_rejected_or_withdrawn(sample, model, silence):
    starts_hz = GRID.low_hz[::16]
    same = {name: np.full(len(starts_hz), 2.0) for name in ("threshold", "log_odds", "usage", "strength")}
    eager = Model("auto", "eager", {"start_hz": starts_hz, "stop_hz": starts_hz + 300e3, "slope": 1} | same).to_bytes()
    result = train(Job("auto", "v2", sample, model.to_bytes(), proposal=eager))
    assert (result.reason.startswith("too many false alarms"), result.withdraws) == (True, False)
    assert train(Job("auto", "v2", silence, incumbent=eager, proposal=eager)).withdraws


@pytest.mark.parametrize("method", ["auto", "nn"])
def test_noise_teaches_nothing(silence, method):
    assert train(Job(method, "v1", silence)).outcome == "rejected"


@pytest.mark.parametrize(("sweeps", "lag"), [(1000, 0), (1000, 3), (2, 1)])
def test_nodes_that_play_one_recording_teach_nothing(receivers, sweeps, lag):
    def player(at):
        played = [replace(receivers[0].sweep((step + at * lag) % sweeps), time_s=step) for step in range(45)]
        return SimpleNamespace(name=str(at), grid=GRID, sweeps=lambda *_: played)

    assert "repeat the same sweeps" in train(Job("auto", "v1", zones.sample_of([player(0), player(1)], 45))).reason


def test_a_faint_steady_flaw_of_all_receivers_is_no_channel():
    flaws = [zones.transmitter(first, 4, 4) for first in range(62, 2000, 300)]
    scene = Scene([*flaws, zones.transmitter(500, 20, 7, duty=0.5)])
    labels = Labels.of(Sample.unpack(zones.sample_of([Receiver(scene, GRID, str(at)) for at in range(4)], 45)))
    assert labels.starts == pytest.approx([500], abs=2)


def test_channels_that_fall_out_of_use_fade_and_go(model, silence):
    kept, incumbent = [], model.to_bytes()
    while (result := train(Job("auto", "v2", silence, incumbent))).model:
        incumbent = result.model
        kept.append(Model.from_bytes(incumbent).learned)
        assert len(kept) < 10
    assert kept[0].usage == pytest.approx(model.learned.usage / 2)
    assert kept[0].threshold.mean() > model.learned.threshold.mean()
    assert len(kept[-1].usage) == 0


def test_neighbours_that_touch_come_apart_and_a_rare_one_is_found():
    rng = np.random.default_rng(0)
    fused = rng.normal(size=(60, 5000))
    fused[::2, 100:120] += 2
    fused[::3, 120:150] += 2
    fused[17, 2040:2060] += 6  # from one round, an edge is exact only if noise stays under half this height
    fused[:, 4990:] += 6
    starts, stops = find_segments(fused, Grid.regular(0, 1, 5000), NoiseMeter())
    assert list(zip(starts, stops, strict=True)) == [(100, 120), (120, 150), (2040, 2060), (4990, 5000)]


def test_a_transmitter_next_door_is_not_labelled_noise():
    scene = Scene([zones.transmitter(500, 20, 12, heard_by=("0",))])
    labels = Labels.of(Sample.unpack(zones.sample_of([Receiver(scene, GRID, str(at)) for at in range(3)], 10)))
    is_noise = labels.of_bins(9).is_noise
    assert not is_noise[0, 501:519].any()
    assert is_noise[0, 600:].mean() > 0.95


def test_too_few_rounds_from_trusted_nodes_train_nothing(sample):
    assert "still trusted" in train(Job("auto", "v1", sample._replace(rounds=sample.rounds[:3]))).reason
