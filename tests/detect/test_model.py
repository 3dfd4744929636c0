import json
import subprocess
import sys

import numpy as np
import pytest

from bandwatch import BandwatchError, Detector
from bandwatch.detect.model import MAX_MODEL_BYTES, Model
from bandwatch.simulate.frames import paper_frame
from benchmarks.fuzz.runner import fuzz
from benchmarks.fuzz.targets.model import signed
from tests.detect.models import some_model


@pytest.mark.parametrize("method", ["auto", "nn", "nn-em"])
def test_a_model_comes_back_from_its_file(method, tmp_path):
    model = some_model("v7", method)
    model.save(tmp_path / "kept")
    loaded = Model.load(tmp_path / "kept")
    assert (loaded.method, loaded.version) == (method, "v7")
    np.testing.assert_equal(vars(loaded.learned), vars(model.learned))


def test_windows_line_ends_do_no_harm():
    assert Model.from_bytes(some_model().to_bytes().replace(b"\n", b"\r\n")).version == "v1"


def test_any_changed_or_lost_byte_is_noticed():
    data = some_model().to_bytes().rstrip()
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            with pytest.raises(BandwatchError):
                Model.from_bytes(damaged)


def test_a_newer_format_and_a_huge_file_are_named():
    with pytest.raises(BandwatchError, match="newer format 2"):
        Model.from_bytes(some_model().to_bytes().replace(b"model 1", b"model 2"))
    with pytest.raises(BandwatchError, match="at most"):
        Model.from_bytes(bytes(MAX_MODEL_BYTES + 1))


@pytest.mark.parametrize("method", ["auto", "nn"])
@pytest.mark.parametrize("wrong", [float("nan"), 1e300, None, "text", [], [[[1.0]]], [1.0] * 99, {"a": 1}])
def test_unfit_arrays_are_refused_though_the_checksum_is_right(method, wrong):
    content = json.loads(some_model(method=method).to_bytes().splitlines()[1])
    for name in content["arrays"]:
        with pytest.raises(BandwatchError):
            Model.from_bytes(signed(json.dumps(content | {"arrays": content["arrays"] | {name: wrong}}).encode()))


@pytest.mark.parametrize(("method", "version"), [("os:system", "v1"), ("kmeans", "v1"), ("nn", "../v1"), ("nn", "")])
def test_a_model_names_no_code_and_no_path(method, version):
    with pytest.raises(BandwatchError):
        Model(method, version, some_model(method="nn").arrays)


def test_a_swap_shows_in_the_next_decision_and_keeps_the_floor():
    rng = np.random.default_rng(0)
    swapped, left_alone = Detector(), Detector()
    for at, model in enumerate([None, None, some_model("v2"), None]):
        swapped.use_model(model)
        sweep, _ = paper_frame(rng, 5, at)
        decision = swapped.detect(sweep)
        assert decision.model == ("v2" if model else "untrained")
        np.testing.assert_array_equal(decision.floor_db, left_alone.detect(sweep).floor_db)


def test_a_model_for_another_method_changes_nothing():
    detector = Detector(model=some_model("v1", "nn"))
    with pytest.raises(BandwatchError, match="for the method auto"):
        detector.use_model(some_model("v2", "auto"))
    assert (detector.method, detector.model_version) == ("nn", "v1")


def test_running_a_network_needs_neither_scikit_learn_nor_scipy():
    code = "import sys, bandwatch; bandwatch.Detector('nn-em').detect(range(64)); print(*sys.modules)"
    assert not {"sklearn", "scipy"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_fuzzed_models_load_and_run_or_are_refused():
    assert not fuzz("model", cases=300).failures
