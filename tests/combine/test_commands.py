"""`fuse` and `watch`, and the same sweeps through a real center."""

import json
import subprocess
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from bandwatch import Detector, read
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate import Receiver, Scene
from bandwatch_fusion.feed.client import FeedClient
from tests.combine.fleets import GRID, slot, stations
from tests.command import BANDWATCH, run_command
from tests.system.harness import PATIENCE_S, RunningCenter, environment, wait_for
from tests.system.scripted import ScriptedNode

START_S = 1_772_452_800
EXAMPLES = Path(__file__).parents[2] / "examples"
SCENE = Scene([*stations(12.0, range(0, 8, 2)), *stations(-7.0, range(9, 16, 2), duty=0.5)], 1)
ZONE = '[zones.default]\nranges = ["428.01M:438M"]\n'


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    """The recordings' stamps have no zone, so they are read as local time."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def record(path, sweeps, start_s=START_S, scene=SCENE):
    path.write_text("".join(map(format_rtl_power, Receiver(scene, GRID, path.stem).sweeps(sweeps, start_s))))
    return path


def fuse(*words, **options):
    return run_command("fuse", *words, **options)


def lines(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_fuse_lists_the_signals_and_names_a_deaf_receiver(tmp_path):
    files = [record(tmp_path / f"{name}.csv", 20) for name in ("roof", "shed", "mast")]
    done = fuse(*files, record(tmp_path / "cellar.csv", 20, scene=Scene()))
    assert done.returncode == 0 and f"{sum(slot(2)) / 2e6:.3f}" in done.stdout
    [remark] = done.stderr.splitlines()
    assert remark.startswith("'cellar' was not trusted") and "deaf" in remark


def test_fuse_takes_a_rule_from_the_current_folder_and_recordings_with_wrong_clocks(tmp_path):
    files = [record(tmp_path / "a.csv", 5), record(tmp_path / "b.csv", 5, START_S + 7200)]
    apart = fuse(*files, "--format", "jsonl")
    assert len(lines(apart)) == 10 and "--start-together" in apart.stderr
    options = ["--start-together", "--rule", "mean_evidence:MeanEvidence", "--format", "jsonl"]
    together = lines(fuse(*files, *options, cwd=EXAMPLES))
    assert [(line["method"], list(line["bands"][0]["heard_by"])) for line in together] == 5 * [
        ("mean_evidence:MeanEvidence", ["a", "b"])
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["./a.csv"], "given twice"),
        (["missing.csv"], "missing.csv"),
        (["empty.csv"], "empty.csv"),
        (["--workbench", "a.csv"], "may be a recording"),
    ],
    ids=["twice", "missing", "empty", "overwrite"],
)
def test_fuse_refuses_with_one_line(tmp_path, words, message):
    before = record(tmp_path / "a.csv", 2).read_text()
    (tmp_path / "empty.csv").touch()
    done = fuse("a.csv", *words, cwd=tmp_path)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1 and message in done.stderr
    assert (tmp_path / "a.csv").read_text() == before


def test_live_and_from_files_the_same_sweeps_give_the_same_verdicts_and_trust(tmp_path):
    """Stamps are the present, so this takes as long as the recordings last."""
    scenes = {"a": SCENE, "b": SCENE, "c": SCENE, "deaf": Scene()}
    files = [record(tmp_path / f"{name}.csv", 10, scene=scene) for name, scene in scenes.items()]
    from_files = lines(fuse(*files, "--format", "jsonl"))
    rounds = list(zip(*(list(map(Detector().detect, read(file))) for file in files), strict=True))
    with RunningCenter(tmp_path / "center", ZONE) as center, ExitStack() as cleanup:
        nodes = [cleanup.enter_context(ScriptedNode(center.enroll(name))) for name in scenes]
        client = cleanup.enter_context(FeedClient(center.enroll("ear", listener=True)))
        wait_for(lambda: not client.is_silent, "the feed")
        for node in nodes:
            node.beat()
        began_s = time.time()
        for number, decisions in enumerate(rounds):
            time.sleep(max(began_s + number - 1.5 - time.time(), 0))
            for node, decision in list(zip(nodes, decisions, strict=True))[:: (-1) ** number]:
                node.send(replace(decision, sweep=replace(decision.sweep, time_s=began_s + number)))
        verdicts = (one for one in iter(lambda: client.receive(PATIENCE_S), None) if one["type"] == "verdict")
        for expected, live in zip(from_files, verdicts, strict=False):
            assert {key: live[key] for key in expected} | {"time": ""} == expected | {"time": ""}
        assert live["bands"] == from_files[-1]["bands"] and len(from_files) == 10

        assert [center.metric("bandwatch_node_trust_ratio", node=name) for name in ("a", "deaf")] == [1, 0]
        assert center.metric("bandwatch_node_trust_info", node="deaf", reason="deaf") == 1
        assert "deaf" in (status := center.run("status")) and "hears" in status


def test_watch_prints_changes_and_then_the_silence(tmp_path):
    log = tmp_path / "watch.log"
    [decision] = map(Detector().detect, read(record(tmp_path / "a.csv", 1)))
    with (
        RunningCenter(tmp_path, ZONE) as center,
        ScriptedNode(file := center.enroll("roof")) as node,
        log.open("w") as out,
    ):
        node.deliver(replace(decision, sweep=replace(decision.sweep, time_s=time.time() - 100, duration_s=100)))
        with subprocess.Popen(
            [BANDWATCH, "watch", "--data", center.data], stdout=out, env=environment(tmp_path)
        ) as watch:
            try:
                wait_for(lambda: "appeared" in log.read_text(), "the first verdict")
                verdict = json.loads(
                    center.run("watch", file, "--format", "jsonl", "--duration", "1.4s").splitlines()[0]
                )
                assert verdict["type"] == "verdict" and verdict["bands"][0]["start_hz"] == slot(0)[0]
                assert "no verdict" in center.command("watch", "--zone", "typo", "--duration", "4s").stderr
                center.kill()
                wait_for(lambda: log.read_text().endswith("every frequency is unknown\n"), "the silence")
            finally:
                watch.kill()
    assert any(line.split()[1:5] == ["default", "appeared", "428.16", "MHz"] for line in log.read_text().splitlines())
