from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import BandwatchError, Grid, Status
from bandwatch.answers.advice import advise
from bandwatch.answers.free import Wish, pick_channels
from bandwatch.bandplan import BandPlan, load_plan
from bandwatch.spectrum import Span
from tests.answers.scenes import NOON_S, decided, drawn, on_air, usages_of


def pick(decisions, width_hz, plan=None, **wish):
    return pick_channels(usages_of(decisions, width_hz), Wish(width_hz, **wish), plan)


def centres_mhz(channels):
    return [round(channel.centre_hz / 1e6, 6) for channel in channels]


def random_recording(rng):
    """Up to three grids with holes and odd bin widths, on which every kind of status comes and goes."""
    grids = []
    for _ in range(rng.integers(1, 4)):
        first = Span(100e6 + rng.uniform(0, 300e3), rng.choice([5208.33, 10e3, 87301.56]), int(rng.integers(5, 60)))
        second = Span(first.stop_hz + rng.choice([0, 3e3, 50e3]), 10e3, int(rng.integers(1, 40)))
        grids.append(Grid((first, second)))
    habits = [(rng.uniform(100e6, 101e6), rng.uniform(1e3, 50e3), rng.choice([0.03, 0.08, 0.15, 1])) for _ in range(7)]
    kinds = rng.choice([Status.OCCUPIED] * 8 + list(Status)[2:], len(habits))
    grid, decisions = grids[0], []
    for index in range(rng.integers(1, 40)):
        grid = grids[rng.integers(len(grids))] if rng.random() < 0.1 else grid
        status = np.zeros(grid.bins)
        for (start_hz, width_hz, duty), kind in zip(habits, kinds, strict=True):
            if rng.random() < duty:
                status[grid.touching(start_hz, start_hz + width_hz)] = kind
        decisions.append(decided(grid, status, time_s=NOON_S + index))
    return decisions


def assert_free(channel, decisions):
    """The promise, checked sweep by sweep."""
    states = []
    for decision in decisions:
        grid = decision.grid
        overlaps_hz = np.minimum(grid.high_hz, channel.stop_hz) - np.maximum(grid.low_hz, channel.start_hz)
        is_whole = overlaps_hz[overlaps_hz > 0].sum() > channel.stop_hz - channel.start_hz - 0.01
        states.append((set(decision.status[overlaps_hz > 0.01].tolist()), is_whole))
    touching = [found for found, _ in states if found]
    heard = [found for found in touching if not found <= {Status.UNOBSERVED, Status.STALE}]
    assert any(is_whole and found == {Status.FREE} for found, is_whole in states[-16:])
    assert heard[-1] == {Status.FREE}
    assert sum(found != {Status.FREE} for found in heard) <= len(heard) / 10
    assert not any(
        found & {Status.MISSING, Status.SPUR, Status.IGNORED, Status.NO_FLOOR, Status.DISPUTED} for found in heard
    )


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.sampled_from([1e3, 12.5e3, 25e3, 125e3]), st.booleans())
def test_nothing_unknown_unobserved_or_used_is_ever_offered(seed, width_hz, knows_width):
    decisions = random_recording(np.random.default_rng(seed))
    usages = usages_of(decisions, width_hz * knows_width)
    for channel in pick_channels(usages, Wish(width_hz, count=30, avoid_intermod=False)):
        assert_free(channel, decisions)


def test_the_random_recordings_do_have_free_channels():
    assert sum(bool(pick(random_recording(np.random.default_rng(seed)), 25e3)) for seed in range(30)) > 20


@pytest.mark.parametrize(
    ("rows", "is_offered"),
    [
        (["####"] + ["...."] * 9, True),
        (["####"] + ["...."] * 8, False),  # over a tenth
        (["...."] * 99 + ["...#"], False),  # in the latest sweep
        (["#...", ".#..", "..#."] + ["...."] * 17, False),  # a hopper: each bin is rarely used, the channel often
        (["#.#."] + ["...."] * 9, True),  # one burst in two pieces
        ([".?.."] + ["...."] * 50, False),
        ([".?.."] + ["...."] * 100, True),  # one damaged row in a long log
        (["...."] * 200 + [".?.."], False),
        (["oooo"] + ["...."] * 9, True),
        (["oooo"] * 2 + ["...."] * 9, False),
        (["____"] * 50 + ["...."], True),  # a node joined
        (["____"] * 50 + ["####", "...."], False),
        (["...."] * 50 + ["____"], False),
    ],
)
def test_what_counts_against_a_channel(rows, is_offered):
    assert bool(pick(drawn(*rows), 40e3)) == is_offered


def test_a_range_that_the_receiver_left_is_not_offered_but_one_that_it_returns_to_is():
    low, high = drawn("." * 20)[0], drawn("." * 20, start_hz=200e6)[0]
    assert centres_mhz(pick([low, low, high], 200e3)) == [200.1]
    assert sorted(centres_mhz(pick([low, high, low, high], 200e3))) == [100.1, 200.1]
    assert centres_mhz(pick([low, high, low, high, high], 200e3)) == [200.1]


def test_the_latest_stamp_counts_when_files_were_joined_in_the_wrong_order():
    assert not pick(drawn(*["...."] * 20, "####") + drawn(*["...."] * 20, start_s=1.7e9), 40e3)


def test_the_advice_counts_only_the_sweeps_that_heard_the_channels_and_tells_what_was_unknown():
    usages = usages_of(drawn(*["??##"] * 30) + drawn("??##....", start_s=1.8e9))
    notes = " ".join(advise(pick_channels(usages, Wish(40e3)), usages, Wish(40e3)))
    assert "rests on 1 sweep:" in notes
    assert "Unknown, missing" in notes


def test_what_any_receiver_hears_is_not_free():
    usages = usages_of(drawn("........")) + usages_of(drawn("#...", bin_hz=20e3))
    assert all(channel.start_hz >= 100.02e6 for channel in pick_channels(usages, Wish(20e3)))
    usages[0].is_current = usages[1].is_current = False
    assert not pick_channels(usages, Wish(20e3))


def test_ranking_by_use_then_by_noise_and_neighbours():
    used_once = drawn("####s....", *["....s...."] * 19)
    assert [channel.used_ratio for channel in pick(used_once, 40e3)] == [0, 0.05]

    noisy_left = drawn("....s....")
    noisy_left[0].sweep.power_db[:4] += 3
    assert centres_mhz(pick(noisy_left, 40e3)) == [100.07, 100.02]

    best = pick([on_air(0, (0, 10, 50), (190, 200, 5))], 200e3)[0]
    assert 101.1e6 < best.centre_hz < 101.7e6  # far from the strong one, and still clear of the weak
    assert best.clearance_hz == pytest.approx(101.9e6 - best.stop_hz)


def test_a_set_keeps_its_spacing_and_is_clear_of_third_order_products():
    quiet = drawn("." * 2400, start_hz=470e6)
    centres_hz = [channel.centre_hz for channel in pick(quiet, 200e3, count=9, spacing_hz=400e3)]
    assert len(centres_hz) == 9
    assert all(centre_hz % 25e3 == 0 for centre_hz in centres_hz)
    assert min(abs(a - b) for a, b in combinations(centres_hz, 2)) >= 400e3
    products = [2 * a - b for a, b in permutations(centres_hz, 2)] + [
        a + b - c for a, b, c in permutations(centres_hz, 3)
    ]
    assert np.abs(np.subtract.outer(products, centres_hz)).min() > 100e3


def test_as_many_fit_as_can_and_a_shortfall_is_told():
    quiet = drawn("." * 100)
    assert len(pick(quiet, 200e3, count=5, avoid_intermod=False)) == 5
    few = pick(quiet, 200e3, count=5)
    notes = list(advise(few, usages_of(quiet), Wish(200e3, 5)))
    assert notes[0].startswith("Only 3 of the 5")
    assert "licensed" in notes[-1]


def test_exclude_within_and_a_plans_ignored_ranges():
    plan = BandPlan(ignore=["100.7M:101M"])
    channels = pick(drawn("." * 100), 200e3, plan, exclude=[(100.1e6, 100.5e6)], within=[(100.2e6, 102e6)])
    assert centres_mhz(channels) == [100.6]


def test_a_tv_channel_that_is_partly_used_is_left_out_whole():
    decisions = drawn("." * 10 + "#" + "." * 229, start_hz=470e6, bin_hz=100e3)
    channels = pick(decisions, 200e3, load_plan("uhf-tv-eu"), count=200, avoid_intermod=False)
    assert len(channels) == 80
    assert {channel.name for channel in channels} == {"TV 22", "TV 23"}


def test_lora_gets_the_plans_own_channels():
    grid = Grid.regular(867e6, 10e3, 200)
    channels = pick([on_air(0, (105, 115, 20), grid=grid)], 125e3, load_plan("lora-eu868"))
    assert sorted(centres_mhz(channels)) == [867.1, 867.3, 867.5, 867.7, 867.9, 868.3, 868.5]


@pytest.mark.parametrize("wish", [{"width_hz": 0}, {"width_hz": np.nan}, {"count": 0}, {"count": 10**6}])
def test_absurd_wishes_are_refused(wish):
    with pytest.raises(BandwatchError):
        Wish(**{"width_hz": 1e3} | wish)
