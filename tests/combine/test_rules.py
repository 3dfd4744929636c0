"""The votes, and rules of one's own."""

import numpy as np
import pytest

from bandwatch import BandwatchError, Grid, Status
from bandwatch_fusion.combine.zone import Zone
from tests.combine.fleets import GRID, fleet, fused, fused_once, rates, said, slot, stations, statuses

FREE, OCCUPIED, DISPUTED = Status.FREE, Status.OCCUPIED, Status.DISPUTED
LOWER_HALF = Grid.regular(GRID.start_hz, 10e3, 512)


@pytest.mark.parametrize(
    ("rule", "by_votes"),
    [
        ("or", [FREE, OCCUPIED, OCCUPIED, OCCUPIED, OCCUPIED]),
        ("and", [FREE, FREE, FREE, FREE, OCCUPIED]),
        ("majority", [FREE, FREE, DISPUTED, OCCUPIED, OCCUPIED]),
        ("k-of-n", [FREE, FREE, OCCUPIED, OCCUPIED, OCCUPIED]),
        (" 3-OF-N", [FREE, FREE, FREE, OCCUPIED, OCCUPIED]),
        ("5-of-n", [FREE, DISPUTED, DISPUTED, DISPUTED, DISPUTED]),
    ],
)
def test_votes_of_four_nodes(rule, by_votes):
    decision = fused_once([said(*map(slot, range(node + 1, 5)), seed=node) for node in range(4)], rule)
    assert [statuses(decision, slot(votes)) for votes in range(5)] == [{status} for status in by_votes]


@pytest.mark.parametrize("rule", ["or", "and", "majority", "auto"])
def test_only_nodes_that_know_a_bin_vote_on_it(rule):
    words = [said(slot(12)), said(grid=LOWER_HALF, seed=1), said(grid=LOWER_HALF, seed=2)]
    assert statuses(fused_once(words, rule), slot(12)) == {OCCUPIED}


def test_a_verdict_names_its_rule():
    assert [fused_once([said()], rule, k=3).method for rule in ("OR", "k-of-n", "auto")] == ["or", "3-of-n", "auto"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("plurality", "no rule is called"),
        ("0-of-n", "at least one vote"),
        ("no_such_module:Rule", "cannot load"),
        ("pathlib:Path", "is not a rule"),
        ("bandwatch_fusion.combine.rules:Vote", "without arguments"),
    ],
)
def test_a_bad_rule_is_refused_by_name(rule, message):
    with pytest.raises(BandwatchError, match=message):
        Zone(rule)


def test_the_example_rule_finds_signals():
    transmitters = stations(0.0, duty=0.5)
    verdicts = fused(fleet(transmitters, 4, 10), "examples.mean_evidence:MeanEvidence")
    missed, false = rates(verdicts, transmitters)
    assert missed == 0 and false < 0.002


class AllFree:
    def combine(self, round, trust):
        return [0] * round.grid.bins


class TooShort:
    def combine(self, round, trust):
        return np.zeros(3)


def test_an_own_rule_cannot_free_what_nobody_sees():
    decision = fused_once([said(grid=LOWER_HALF, unknown=[slot(1)])], f"{__name__}:AllFree", grid=GRID)
    assert [statuses(decision, slot(at)) for at in (0, 1, 12)] == [{FREE}, {Status.SPUR}, {Status.UNOBSERVED}]


def test_an_own_rule_must_answer_for_each_bin():
    with pytest.raises(BandwatchError, match="one probability for each of 1,024 bins"):
        fused_once([said()], f"{__name__}:TooShort")
