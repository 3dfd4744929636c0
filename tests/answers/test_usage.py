import msgspec
import numpy as np
import pytest

from bandwatch import BandwatchError
from bandwatch.answers.occupancy import RangeMeter
from bandwatch.answers.tally import MAX_GRIDS
from bandwatch.answers.usage import COLUMNS, Usage
from bandwatch.answers.window import crop
from tests.answers.scenes import drawn, usages_of

ROWS = ["##..?.s.", ".###..s.", "oooooooo", "....#.s_"]


def assert_same(usage, expected):
    assert (usage.grid, usage.sweeps, usage.first_s, usage.last_s) == (
        expected.grid,
        4,
        expected.first_s,
        expected.last_s,
    )
    for name in COLUMNS.keys() - {"run_starts", "run_ends"}:
        np.testing.assert_allclose(getattr(usage, name), getattr(expected, name), rtol=1e-6, err_msg=name)
    starts, stops = np.triu_indices(usage.grid.bins + 1, 1)
    np.testing.assert_array_equal(usage.busy_sweeps(starts, stops), expected.busy_sweeps(starts, stops))


@pytest.mark.parametrize("step", [1, -1])
def test_merging_in_either_order_equals_counting_all(step):
    decisions = drawn(*ROWS)
    [first], [second] = (usages_of(decisions[:2]), usages_of(decisions[2:]))[::step]
    first.merge(second)
    assert_same(first, usages_of(decisions)[0])


def test_cropping_the_summary_equals_summing_up_cropped_decisions():
    decisions, band = drawn(*ROWS), (100.02e6, 100.05e6)
    assert_same(usages_of(decisions)[0].crop(*band), usages_of(crop(decision, *band) for decision in decisions)[0])


def test_the_stored_form_comes_back_and_a_newer_or_damaged_one_is_refused():
    [usage] = usages_of(drawn(*ROWS))
    assert_same(Usage.from_bytes(usage.to_bytes()), usage)
    with pytest.raises(BandwatchError, match="upgrade"):
        Usage.from_bytes(msgspec.msgpack.encode([2, {}]))
    with pytest.raises(BandwatchError):
        Usage.from_bytes(usage.to_bytes()[:-9])


def test_endlessly_changing_grids_are_refused():
    with pytest.raises(BandwatchError, match="change range too often"):
        usages_of(drawn("..", start_hz=1e6 + step)[0] for step in range(MAX_GRIDS + 1))


def test_shares_of_ranges():
    ranges = [(100e6, 100.04e6), (100.04e6, 100.08e6), (100.06e6, 100.1e6), (100.001e6, 100.002e6), (1e6, 2e6)]
    occupied, known = RangeMeter(ranges).measure(drawn("#...?...")[0])
    assert (occupied.tolist(), known.tolist()) == ([0.25, 0, 0, 1, 0], [1, 0.75, 0.5, 1, 0])
