"""A real center with its real training process. Nodes are processes too, unless a test must set their scene."""

import itertools
import json
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import psutil
from typer.testing import CliRunner

from bandwatch import Detector, Grid
from bandwatch.detect.channels import MAX_CHANNELS
from bandwatch.detect.model import Model
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate import Receiver, Scene
from bandwatch_fusion.cli.models import app
from tests.detect.models import some_model
from tests.learning import zones
from tests.system.harness import RunningCenter, wait_for
from tests.system.scripted import ScriptedNode

GRID = Grid.regular(600e6, 18750, 1024, hop_bins=128)
ZONE = '[zones.default]\nranges = ["600M:619.2M"]\nbin_width = 18750\nmethod = "{}"\n[learning]\nevery = "1h"\n'
PERIOD_S = 0.05


def state(center):
    return center.get("models")["zones"][0]


def models(center, *words, status=0):
    """What `bandwatch models` says. It runs in this process, which saves a second each time."""
    done = CliRunner().invoke(app, ["--data", str(center.data), *map(str, words)])
    said = f"{done.output}{done.exception or ''}"
    assert done.exit_code == status, said
    return said


def trainings(center, count):
    return wait_for(lambda: len(found := state(center)["trainings"]) >= count and found, "a training", timeout_s=120)


def all_run(center, version, names):
    def is_so():
        return all(center.metric("bandwatch_node_model_info", node=name, version=version) for name in names)

    wait_for(is_so, f"{names} to run {version}")


@contextmanager
def reporting(center, receivers, method="auto"):
    """Gives a function that sends one round of the receivers' decisions."""
    with ExitStack() as cleanup:
        nodes = [cleanup.enter_context(ScriptedNode(center.enroll(receiver.name))) for receiver in receivers]
        detectors, scene_s = [Detector(method) for _ in receivers], itertools.count()
        for node in nodes:
            node.beat()

        def send_round():
            at_s = next(scene_s)
            decisions = [one.detect(receiver.sweep(at_s)) for one, receiver in zip(detectors, receivers, strict=True)]
            stamp_s = time.time() - PERIOD_S
            for node, decision in zip(nodes, decisions, strict=True):
                node.send(replace(decision, sweep=replace(decision.sweep, time_s=stamp_s, duration_s=PERIOD_S)))
                node.read()

        yield send_round


def fill_sample(center, send_round):
    wait_for(lambda: send_round() or not state(center)["obstacle"], "enough rounds", timeout_s=120, every_s=PERIOD_S)


def test_a_model_reaches_every_node_and_rollback_takes_it_back(tmp_path):
    sim = "--source", "sim", "--pace", "100ms"
    with RunningCenter(tmp_path) as center:
        offline = center.start_node("offline", *sim)
        all_run(center, "untrained", ["offline"])
        offline.kill()
        assert "of the 45 rounds" in models(center, "train", status=1)
        center.start_node("[b]a", *sim)
        center.start_node("b", *sim)
        (first,) = trainings(center, 1)
        assert first["outcome"] == "promoted", first
        all_run(center, first["version"], ["[b]a", "b"])
        offline.start()
        all_run(center, first["version"], ["offline"])
        assert center.metric("bandwatch_trainings_total", zone="default", outcome="promoted") == 1
        assert f"Running {first['version']}: [b]a, b, offline" in center.run("models")

        models(center, "export", "-o", tmp_path / "kept.model")
        (tmp_path / "noise.csv").write_text(format_rtl_power(Receiver(Scene(), GRID).sweep(1.8e9)))
        line = center.run("detect", "noise.csv", "--model", "kept.model", "--format", "jsonl")
        assert json.loads(line)["model"] == first["version"]

        models(center, "rollback")
        all_run(center, "untrained", ["[b]a", "b", "offline"])
        assert "pinned" in models(center, "train", status=1)
        models(center, "pin", "v1")
        center.kill()
        center.start()
        all_run(center, first["version"], ["[b]a", "b", "offline"])
        assert state(center)["pinned"]
        models(center, "unpin")
        assert not state(center)["pinned"]


def test_faulty_nodes_and_a_crash_spoil_nothing_and_a_steady_carrier_survives(tmp_path):
    rng = np.random.default_rng(3)
    places = zones.scattered(rng, 19, GRID.bins)
    carrier = zones.transmitter(*places[0], 18)
    real = [carrier, *(zones.transmitter(*at, 9, duty=0.5) for at in places[1:7])]
    real += [zones.transmitter(*at, 20, duty=0.5) for at in places[7:13]]
    phantoms = Scene([zones.transmitter(*at, 20, duty=0.5) for at in places[13:]])
    receivers = [*zones.receivers(real, 7, grid=GRID), *(Receiver(phantoms, GRID, name) for name in ("bad1", "bad2"))]

    with RunningCenter(tmp_path, ZONE.format("auto")) as center, reporting(center, receivers) as send_round:
        fill_sample(center, send_round)
        (training,) = wait_for(psutil.Process(center.pid).children, "the training process", every_s=0.01)
        training.suspend()
        rounds = center.metric("bandwatch_rounds_total")
        wait_for(lambda: send_round() or center.metric("bandwatch_rounds_total") > rounds + 5, "fusion to go on")
        training.kill()
        assert trainings(center, 1)[0]["outcome"] == "failed"
        assert center.metric("bandwatch_trainings_total", outcome="failed") == 1
        assert state(center)["version"] == "untrained"

        for _ in range(2):
            assert "promoted" in models(center, "train")
        models(center, "export", "-o", tmp_path / "kept.model")

    model = Model.load(tmp_path / "kept.model")
    learned = np.zeros(GRID.bins, bool)
    for start, stop in zip(*model.learned.bins(GRID), strict=True):
        learned[start:stop] = True
    assert not learned[phantoms.truth(GRID, 0) | phantoms.truth(GRID, 1) | phantoms.truth(GRID, 2)].any()
    assert all(learned[GRID.touching(one.start_hz, one.stop_hz)].mean() > 0.8 for one in real)
    detector, bins = Detector(model=model), GRID.touching(carrier.start_hz, carrier.stop_hz)
    assert all(detector.detect(sweep).occupied[bins].mean() > 0.8 for sweep in receivers[0].sweeps(100, 1000))


def test_a_deaf_candidate_is_rejected(tmp_path):
    transmitters = [zones.transmitter(*at, 13, duty=0.5) for at in zones.scattered(np.random.default_rng(0), 8, 1024)]
    receivers = zones.receivers(transmitters, 3, grid=GRID)
    weights = {"hidden_weights": np.ones((5, 1)), "hidden_biases": [0], "output_weights": [1], "output_bias": -2}
    Model("nn-em", "deaf", weights).save(tmp_path / "deaf.model")
    some_model(channels=MAX_CHANNELS).save(tmp_path / "other.model")

    with RunningCenter(tmp_path, ZONE.format("nn-em")) as center, reporting(center, receivers, "nn-em") as send_round:
        fill_sample(center, send_round)
        (first,) = trainings(center, 1)
        assert first["outcome"] == "promoted", first
        assert "deaf: it misses 100%" in models(center, "train", "--propose", tmp_path / "deaf.model", status=1)
        assert state(center)["version"] == first["version"]
        assert center.metric("bandwatch_trainings_total", outcome="rejected") == 1
        assert "the zone runs nn-em" in models(center, "train", "--propose", tmp_path / "other.model", status=1)
