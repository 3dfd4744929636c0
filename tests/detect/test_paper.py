import numpy as np
import pytest
import pywt
from sklearn.cluster import KMeans
from sklearn.neural_network import MLPClassifier

from bandwatch import BandwatchError, Detector, Status
from bandwatch.cli.train import NetworkMethod, train
from bandwatch.detect.flat import flat_floor
from bandwatch.detect.model import Model
from bandwatch.detect.paper import steps, training
from bandwatch.detect.paper.higuchi import higuchi_dimensions
from bandwatch.detect.paper.methods import shipped_network
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate.frames import FLOOR_DB, paper_frame
from benchmarks import plain_kmeans

METHODS = ["fixed", "kmeans", "nn", "nn-em"]


def frames(snr_db, count, transmissions=None):
    rng = np.random.default_rng(4)
    return [paper_frame(rng, snr_db, at, transmissions) for at in range(count)]


def noise_db(bins=1024):
    return np.random.default_rng(1).normal(FLOOR_DB, 1, bins)


def dimension(signal):
    return higuchi_dimensions(signal, np.array([0]), np.array([len(signal)]), 5)[0]


def fractional_brownian(hurst, samples=1500):
    at = np.arange(1, samples + 1.0)
    covariance = at ** (2 * hurst) + at[:, None] ** (2 * hurst) - abs(at - at[:, None]) ** (2 * hurst)
    return np.linalg.cholesky(covariance) @ np.random.default_rng(2).normal(size=samples)


@pytest.mark.parametrize("hurst", [0.2, 0.5, 0.7])
def test_brownian_motion_has_its_known_dimension(hurst):
    assert dimension(fractional_brownian(hurst)) == pytest.approx(2 - hurst, abs=0.05)


def test_a_line_has_dimension_one_and_noise_two():
    assert dimension(np.arange(100.0)) == pytest.approx(1)
    assert dimension(noise_db(10_000)) == pytest.approx(2, abs=0.02)


def test_windows_measured_together_match_the_definition_one_by_one():
    signal, edges = noise_db(501).cumsum() % 7, np.array([0, 10, 27, 140, 141, 149, 501])
    expected = [plain_kmeans.higuchi(part) if len(part) >= 10 else np.nan for part in np.split(signal, edges[1:-1])]
    np.testing.assert_allclose(higuchi_dimensions(signal, edges[:-1], edges[1:], 5), expected)


def test_a_constant_window_has_no_dimension():
    assert np.isnan(dimension(np.ones(50)))


@pytest.mark.parametrize("bins", [1024, 461, 17])
@pytest.mark.parametrize("level", [1, 3, 4])
def test_repeated_coefficients_are_pywavelets_reconstruction(bins, level):
    approximation, *details = pywt.wavedec(noise_db(bins), "haar", level=level)
    smooth_db = pywt.waverec([approximation, *map(np.zeros_like, details)], "haar")
    np.testing.assert_allclose(steps.approximate(noise_db(bins), level).repeat(2**level)[:bins], smooth_db[:bins])


@pytest.mark.parametrize("snr_db", [-6, 0, 10])
def test_the_split_is_at_least_as_tight_as_scikit_learns(snr_db):
    for sweep, _ in frames(snr_db, 10):
        values = steps.rescale(steps.approximate(sweep.power_db.astype(float), 3))
        lower = steps.two_means(values)
        inertia = values[lower].var() * lower.sum() + values[~lower].var() * (~lower).sum()
        best = KMeans(2, n_init=10, tol=0, random_state=0).fit(values[:, None]).inertia_
        assert 0.98 * best <= inertia <= best + 1e-9


def test_kmeans_decides_as_the_plain_library_calls_do():
    detector, gate_db = Detector("kmeans", gate_db=FLOOR_DB + 1.3), FLOOR_DB + 1.3
    same = [
        np.array_equal(detector.detect(sweep).occupied, plain_kmeans.detect(sweep.power_db.astype(float), gate_db))
        for sweep, _ in frames(6, 100)
    ]
    assert np.mean(same) >= 0.95  # scikit-learn may stop at a split next to the best


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_on_numpy_is_scikit_learns():
    inputs = np.random.default_rng(0).normal(size=(200, 5))
    labels = inputs.sum(1) + inputs[::-1, 0] > 0
    theirs = MLPClassifier((training.NEURONS,), "tanh", solver="lbfgs", alpha=training.WEIGHT_PENALTY, random_state=0)
    ours = (1 + np.tanh(training.fit_network(inputs, labels).log_odds(inputs) / 2)) / 2
    np.testing.assert_allclose(ours, theirs.fit(inputs, labels).predict_proba(inputs)[:, 1], atol=1e-9)


def test_em_finds_the_limits_of_the_papers_example():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0.211, 0.1143, 3000), rng.normal(0.872, 0.0446, 6000)]
    assert training.em_limits(values) == pytest.approx((0.554, 0.738), abs=0.015)


def test_em_steps_in_when_the_classes_overlap():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0.25, 0.1, 4000), rng.normal(0.75, 0.1, 4000)]
    assert training.em_limits(values) == pytest.approx((0.45, 0.55), abs=0.02)


@pytest.mark.parametrize("method", ["kmeans", "nn", "nn-em"])
@pytest.mark.parametrize("snr_db", [0, 6, 20])
def test_99_percent_of_bins_are_right_from_0_db_up(method, snr_db):
    detector = Detector(method)
    assert np.mean([detector.detect(sweep).occupied == truth for sweep, truth in frames(snr_db, 150)]) >= 0.99


@pytest.mark.parametrize("method", METHODS)
def test_the_gate_keeps_empty_frames_empty(method):
    detector = Detector(method)
    assert sum(detector.detect(sweep).occupied.any() for sweep, _ in frames(0, 100, transmissions=0)) <= 1


@pytest.mark.parametrize(("width", "passes"), [(1, False), (6, False), (7, True)])
def test_an_impulse_does_not_open_the_gate(width, passes):
    power_db = noise_db()
    power_db[400 : 400 + width] += 30
    assert steps.passes_gate(power_db, steps.approximate(power_db, 3), FLOOR_DB + 5) == passes


def test_an_absolute_gate_misses_what_lies_under_it():
    ((sweep, truth),) = frames(3, 1, transmissions=1)
    assert Detector("kmeans").detect(sweep).occupied[truth].mean() > 0.9
    assert not Detector("kmeans", gate_db=-90).detect(sweep).occupied.any()


def test_a_higher_level_gives_coarser_edges():
    ((sweep, _),) = frames(10, 1, transmissions=2)
    edges = np.concatenate(sweep.grid.runs(Detector("kmeans", level=4).detect(sweep).occupied))
    assert len(edges) == 4
    assert not (edges % 16).any()


def test_the_flat_floor_holds_when_most_of_the_band_is_used():
    power_db = noise_db()
    power_db[:700] += 10
    assert flat_floor(power_db) == pytest.approx((FLOOR_DB, 1), abs=0.2)


@pytest.mark.parametrize("method", METHODS)
def test_missing_bins_are_unknown_and_leave_the_rest_alone(method):
    power_db = noise_db(1003)
    power_db[300:500] += 15
    power_db[[5, 350, 351]] = np.nan, np.inf, -np.inf
    decision = Detector(method).detect(power_db)
    assert np.flatnonzero(decision.status == Status.MISSING).tolist() == [5, 350, 351]
    assert decision.occupied[308:492].sum() == 182
    assert decision.occupied.sum() < 215


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("power_db", [[-50.0], [-50.0, -20.0, -50.0], [np.nan] * 64])
def test_too_few_levels_are_never_free(method, power_db):
    assert not Detector(method).detect(power_db).free.any()


@pytest.mark.parametrize(
    "settings", [{"level": 0}, {"kmax": 2.5}, {"gate_db": "high"}, {"dimension": np.nan}, {"x": 1}]
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(BandwatchError, match=next(iter(settings))):
        Detector("kmeans", **settings)


@pytest.mark.parametrize("method", list(NetworkMethod))
def test_the_shipped_networks_are_what_the_train_command_makes(method, tmp_path):
    train(tmp_path / "net.model", method=method)
    rescaled = np.linspace(0, 1, 501)[:, None]
    made, shipped = Model.load(tmp_path / "net.model").learned, shipped_network(method.value)
    assert np.mean((made.log_odds(rescaled) > 0) == (shipped.log_odds(rescaled) > 0)) > 0.99


def test_a_user_trains_on_a_frame_of_their_own(tmp_path):
    recorded = frames(10, 3, transmissions=2)
    (tmp_path / "own.csv").write_text("".join(format_rtl_power(sweep) for sweep, _ in recorded))
    train(tmp_path / "net.model", tmp_path / "own.csv", NetworkMethod.NN, sweep=2, threshold=0.5)
    decision = Detector(model=tmp_path / "net.model").detect(recorded[0][0])
    assert (decision.method, decision.model) == ("nn", "one-frame")
    assert np.mean(decision.occupied == recorded[0][1]) > 0.98
    with pytest.raises(BandwatchError, match="fewer than 4"):
        train(tmp_path / "net.model", tmp_path / "own.csv", sweep=4)
