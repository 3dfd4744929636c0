"""The real pyrtlsdr and the real rtl_tcp, on the stand-in dongle."""

import threading
import time
from itertools import islice

import numpy as np
import pytest

from bandwatch.dsp.hops import plan_hops
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Status
from bandwatch_node.sources import ReceiverError, SourceSettings
from bandwatch_node.sources.sweeper import Sweeper
from bandwatch_node.sources.tuner import CHIPS, identify
from tests.receivers.helpers import THREE_HOPS, opened, peaks_hz, take
from tests.system.harness import wait_for

HOPS = plan_hops(THREE_HOPS).hops


def test_a_tone_appears_only_at_its_true_frequency(dongle, tuner_source):
    dongle.set(tones=((100.305e6, 8),), dc=8, stale_s=0.05)
    for sweep in take(2, tuner_source, settle=None if tuner_source == "rtlsdr" else 0.4):
        assert peaks_hz(sweep) == [100.305e6]
        assert sweep.power_db.max() == pytest.approx(20 * np.log10(8 / 127.5), abs=0.3)
        assert sweep.flags is None
        assert np.isfinite(sweep.power_db).all()
        assert (sweep.gain_db, sweep.grid.spans[0].hop_bins) == (49.6, 167)
        assert abs(sweep.time_s - time.time()) < 60
        assert 3 * sweep.dwell_s <= sweep.duration_s


def test_stale_samples_do_make_a_phantom_when_none_are_thrown_away(dongle):
    dongle.set(tones=((100.305e6, 8),), stale_s=0.01)
    assert 100.305e6 + 1.67e6 in peaks_hz(take(2, settle=0)[1])


@pytest.mark.parametrize("ranges_hz", [THREE_HOPS, [(433.05e6, 434.79e6)]])
def test_a_carrier_exactly_at_a_hops_centre_is_seen(dongle, ranges_hz):
    centre_hz = plan_hops(ranges_hz).hops[-1].centre_hz
    dongle.set(tones=((centre_hz, 3),), dc=8)
    for sweep in take(3, "rtlsdr", ranges_hz, settle=0):
        assert peaks_hz(sweep) == [centre_hz]
        assert sweep.power_db.max() == pytest.approx(20 * np.log10(3 / 127.5), abs=0.7)


def test_a_dc_offset_leaves_no_trace_and_costs_few_tunings(dongle):
    dongle.set(dc=10, tones=((HOPS[0].centre_hz + 203e3, 60),))
    mean_db = np.mean([sweep.power_db for sweep in take(8, settle=0)], axis=0)
    centre = HOPS[1].bins.start + 83
    assert abs(mean_db[centre - 2 : centre + 3] - mean_db[centre + 5 : centre + 15].mean()).max() < 0.4
    assert len(dongle.calls("centre")) <= 8 * 3 + 5


class ZeroIfTuner:
    """Noise, and a DC offset that differs from hop to hop."""

    name, chip, settle_s, captures = "E4000", CHIPS[1], 0.0, 0

    def capture(self, centre_hz, gain, size_bytes):
        self.captures += 1
        offset = 5 * (round(centre_hz / 1e6) - 100)
        return np.random.default_rng(self.captures).normal(128 + offset, 6, size_bytes).astype(np.uint8).tobytes()

    def close(self):
        pass


def test_an_offset_that_depends_on_the_frequency_is_learned_once():
    with Sweeper(tuner := ZeroIfTuner(), plan_hops(THREE_HOPS), SourceSettings()) as source:
        assert not any(map(peaks_hz, islice(source, 10)))
    assert tuner.captures <= 10 * 3 + 6


@pytest.mark.parametrize(("product", "mode", "fix"), [("Blog V4", "q", "sampling off"), ("Blog V4L", "off", "rtl_tcp")])
def test_a_dongle_that_would_only_give_noise_is_refused(product, mode, fix):
    with pytest.raises(BandwatchError, match=fix):
        identify(SourceSettings(direct_sampling=mode), 6, product)


def test_the_gain_is_the_highest_that_does_not_clip_and_then_stays(dongle, tuner_source):
    dongle.set(tones=((102.005e6, 600), (99.505e6, 200)))
    with opened(tuner_source) as source:
        sweeps = iter(source)
        first = next(sweeps)
        # 600 steps at 49.6 dB are 87 at 32.8 dB. The next gain leaves only just 2 dB to spare.
        assert first.gain_db in (32.8, 33.8)
        assert first.flags is None
        assert peaks_hz(first, 20) == [99.505e6, 102.005e6]
        dongle.set(tones=((102.005e6, 6000),))
        assert next(sweep for sweep in sweeps if sweep.flags is not None).gain_db == first.gain_db


def test_only_the_hop_that_clips_is_flagged(dongle):
    dongle.set(tones=((101.505e6, 400),))
    (sweep,) = take(gain="49 dB")
    assert sweep.gain_db == 49.6
    np.testing.assert_array_equal(sweep.flags, np.where(sweep.grid.hop_of_bin == 1, Status.OVERLOAD, 0))


def test_several_ranges_and_wide_bins(dongle):
    dongle.set(tones=((433.93e6, 8), (869.51e6, 8)))
    (sweep,) = take(1, "rtlsdr", [(868e6, 870e6), (433e6, 435e6)], 100e3)
    assert peaks_hz(sweep) == [433.95e6, 869.55e6]


def test_settings_reach_the_dongle(dongle, tuner_source):
    take(1, tuner_source, [(7e6, 7.2e6)], ppm=-31, bias_tee=True, direct_sampling="Q", sample_rate="1.2M")
    assert dongle.calls("ppm")[-1] == -31
    wait_for(lambda: dongle.calls("bias_tee")[-2:] == [1, 0], "the bias tee to go off again")
    assert dongle.calls("direct_sampling")[-1] == 2
    assert dongle.calls("rate")[-1] == 1_200_000
    assert dongle.calls("tuner_gain_mode")[-1] == 1


def test_the_bias_tee_is_on_only_when_asked_for(dongle, tuner_source):
    take(1, tuner_source, [(99e6, 100e6)])
    assert dongle.calls("bias_tee")
    assert not any(dongle.calls("bias_tee") + dongle.calls("offset_tuning"))


@pytest.mark.parametrize(("tuner", "range_hz"), [(5, (10e6, 30e6)), (5, (1700e6, 1800e6)), (1, (1000e6, 1300e6))])
def test_a_range_outside_the_tuners_is_refused(dongle, tuner, range_hz):
    dongle.set(tuner=tuner)
    with pytest.raises(BandwatchError, match="outside the range") as refusal:
        opened("rtlsdr", [range_hz])
    assert not isinstance(refusal.value, ReceiverError)
    assert take()


def test_closing_from_another_thread_ends_a_stuck_iteration(dongle, tuner_source):
    with opened(tuner_source, timeout=170) as source:
        dongle.set(hang=True)
        threading.Timer(0.3, source.close).start()
        assert list(source) == []


def test_the_next_hop_is_captured_while_the_caller_works_on_the_last_sweep(dongle):
    with opened() as source:
        sweeps = iter(source)
        next(sweeps)
        wait_for(lambda: dongle.calls("centre").count(HOPS[0].centre_hz) == 2, "the first hop of the next sweep")
