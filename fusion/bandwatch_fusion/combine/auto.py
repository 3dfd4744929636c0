"""The default rule: a bin is occupied if one node hears it clearly, or if the nodes' summed evidence shows it."""

from collections.abc import Mapping

import numpy as np

from bandwatch.detect.auto.spurs import centre_bins, clock_bins
from bandwatch.detect.chain import occupancy_of_evidence
from bandwatch.spectrum import Floats, Grid, Mask, Status
from bandwatch_fusion.combine.channels import Channels
from bandwatch_fusion.combine.ghosts import find_ghosts
from bandwatch_fusion.combine.round import Round, Trust
from bandwatch_fusion.combine.rules import Ruling
from bandwatch_fusion.combine.soft import SoftSum
from bandwatch_fusion.combine.stretches import Evidence

STARTS_PER_BIN = 4e-3  # the chain only proposes stretches, so it may be eager
SEARCHED_SPREADS = 5.0  # for a stretch whose edges were searched for, among thousands of places
CHANNEL_SPREADS = 3.0  # for a known channel: noise gets there in one round of 400
SHARP_SPREADS = 2.5  # from this height in each bin, a signal shows its own edges
SLIVER_BINS = 2  # by this much a signal's skirts come and go
SURE = 0.992  # just over what a learned model gives. A band less sure must pass the zone's own test as well
DOUBTFUL = 0.05
LINE_SPREADS = 4.0  # one bin this high in the sum is no noise


def _among_many(confidence: Floats, nodes: Floats) -> Floats:
    """Each of N nodes raises false alarms of its own, so the odds of a band that one reports are divided by N."""
    return confidence / (confidence + (1 - confidence) * nodes)


class _Search:
    """Finds the signals that are too faint for any one node, on one grid."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._sum = SoftSum()
        self._channels = Channels(grid)
        self._may_be_spur = clock_bins(grid) | centre_bins(grid)

    def refine(
        self, round: Round, counted: Mask, weights: Floats, probability: Floats, is_sure: Mask
    ) -> tuple[Floats, Mask]:
        """Add to what single nodes heard, and trim their faint bands to the known channels. Also gives the spurs."""
        in_channel, is_heard = self._channels.bins, probability > 0
        total = self._sum.add_up(round.evidence, counted * weights, ~is_heard & ~in_channel)
        is_summed = np.isfinite(total)
        # Identical dongles have identical spurs, so their agreement there proves nothing.
        is_spur = self._may_be_spur & (total > LINE_SPREADS)
        total[self._may_be_spur] = np.nan
        evidence = Evidence(round, counted & ~self._may_be_spur, total)
        is_found = is_summed & (is_heard | (occupancy_of_evidence(total, starts_per_bin=STARTS_PER_BIN) > 0.5))

        found = evidence.test(is_found * (1 + in_channel))
        is_sharp = found.height >= SHARP_SPREADS
        # The edges of a faint band wander. What sticks out of a channel must stand on its own evidence.
        beside = np.concatenate([[False], in_channel, [False]])
        sticks_out = ~in_channel[found.starts] & (beside[found.starts] | beside[found.stops + 1])
        is_kept = is_sharp | ~sticks_out | (found.stops - found.starts <= SLIVER_BINS)
        at = found.at
        own = probability[at] * found.by_bin(is_kept)
        own = np.where(is_sure[at], own, np.minimum(own, found.probability(CHANNEL_SPREADS)))
        probability[at] = np.maximum(own, found.probability(SEARCHED_SPREADS))

        is_open = in_channel & is_summed
        is_open[at[found.by_bin(is_sharp) & (probability[at] > 0.5)]] = False
        channels = evidence.test(is_open)
        probability[channels.at] = np.maximum(probability[channels.at], channels.probability(CHANNEL_SPREADS))
        self._channels.learn(is_found, np.logical_or.reduce(counted[round.is_new]))
        return probability, is_spur


class Auto:
    """Leaves phantom nodes out altogether. A deaf node cannot call a bin free, but what it does hear counts."""

    def __init__(self) -> None:
        self._search: _Search | None = None
        self._phantoms: set[str] = set()

    def combine(self, round: Round, trust: Mapping[str, Trust]) -> Ruling:
        weights = np.array([[trust[node].weight] for node in round.nodes], np.float32)
        has_weight = weights > 0
        phantoms = {node for node in round.nodes if trust[node].state == "phantom"}
        if phantoms - self._phantoms:
            self._search = None  # its channels hold what they made up
        self._phantoms = phantoms
        is_honest = np.array([[node not in phantoms] for node in round.nodes])
        is_clipping = (round.status == Status.OVERLOAD.value).any(axis=1)
        heard = round.occupied & is_honest
        heeded = heard | (round.known & has_weight)
        counted = round.known & is_honest & ~is_clipping[:, None]
        ghosts = find_ghosts(round, heard, counted & has_weight, is_clipping)

        confidence = (round.confidence * (heard & ~ghosts)).max(axis=0)
        probability = _among_many(confidence, heeded.sum(axis=0, dtype=np.float32).clip(1))
        is_sure, is_spur = confidence > SURE, np.zeros(round.grid.bins, bool)
        if np.count_nonzero(has_weight) > 1:
            if self._search is None or self._search.grid != round.grid:
                self._search = _Search(round.grid)
            probability, is_spur = self._search.refine(round, counted & ~ghosts, weights, probability, is_sure)
        # What a node heard and the zone does not confirm is not free either, unless all the evidence is against it.
        doubt = (is_sure | ((confidence > 0) & (probability > DOUBTFUL))) * np.uint8(Status.DISPUTED)
        doubt[ghosts.any(axis=0)] = Status.OVERLOAD
        doubt[is_spur] = Status.SPUR
        return Ruling(probability, heeded, doubt)
