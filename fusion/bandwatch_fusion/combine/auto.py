"""The default rule: a bin is occupied if one node hears it clearly, or if the nodes' summed evidence shows it."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from bandwatch.detect.auto.spurs import centre_bins, clock_bins
from bandwatch.detect.chain import occupancy_of_evidence
from bandwatch.spectrum import Floats, Grid, Mask, Status
from bandwatch_fusion.combine.align import overlapping
from bandwatch_fusion.combine.channels import Channels
from bandwatch_fusion.combine.ghosts import find_ghosts
from bandwatch_fusion.combine.humps import Humps
from bandwatch_fusion.combine.round import Round, Trust
from bandwatch_fusion.combine.rules import Ruling
from bandwatch_fusion.combine.soft import SoftSum
from bandwatch_fusion.combine.stretches import Evidence

STARTS_PER_BIN = 4e-3  # the chain only proposes stretches, so it may be eager
SEARCHED_SPREADS = 5.0  # for a stretch whose edges were searched for, among thousands of places
CHANNEL_SPREADS = 2.8  # for a known channel: noise gets there in one round of 400
SHARP_SPREADS = 2.5  # from this height in each bin, a signal shows its own edges
SLIVER_BINS = 2  # by this much a signal's skirts come and go
SURE = 0.992  # just over what a learned model gives. A band less sure must pass the zone's own test as well
DOUBTFUL = 0.05  # a node's band that is this likely, among the false alarms of all nodes, is never called free
FEW_BINS = 0.05  # a phantom that claims no more of its bins may be a sound node behind a wall, with signals of its own
LINE_SPREADS = 4.0  # one bin this high in the sum is no noise
FAINT_LINE_SPREADS = 10.0  # a node finds a stronger spur of its own in its first sweep


def _among_many(confidence: Floats, nodes: Floats) -> Floats:
    """Each of N nodes raises false alarms of its own, so the odds of a band that one reports are divided by N."""
    return confidence / (confidence + (1 - confidence) * nodes)


class _Search:
    """Finds the signals that are too faint for any one node, on one grid."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.humps = Humps()
        self._sum = SoftSum()
        self._channels = Channels(grid)
        self._may_be_spur = clock_bins(grid)
        self._node_grids: set[Grid] = set()

    def _find_hop_centres(self, round: Round) -> None:
        if (grids := {decision.grid for decision in round.decisions}) != self._node_grids:
            centres = [overlapping(centre_bins(grid), grid, self.grid) for grid in grids]
            self._node_grids, self._may_be_spur = grids, np.logical_or.reduce([clock_bins(self.grid), *centres])

    def refine(
        self, round: Round, counted: Mask, weights: Floats, probability: Floats, is_sure: Mask
    ) -> tuple[Floats, Mask]:
        """Add to what single nodes heard, and trim their faint bands to the known channels. Also gives the spurs."""
        self._find_hop_centres(round)
        in_channel, is_heard = self._channels.bins, probability > 0
        total = self._sum.add_up(round.evidence, counted * weights, ~is_heard & ~in_channel)
        is_summed = np.isfinite(total)
        # Identical dongles have identical spurs, so their agreement there proves nothing.
        is_spur = self._may_be_spur & (total > LINE_SPREADS)
        total[self._may_be_spur] = np.nan
        evidence = Evidence(round, counted & ~self._may_be_spur, total)
        is_found = is_summed & (is_heard | (occupancy_of_evidence(total, starts_per_bin=STARTS_PER_BIN) > 0.5))

        found = evidence.test(is_found * (1 + in_channel))
        is_sharp = found.heights.max(axis=0) >= SHARP_SPREADS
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
        # A narrower signal may have taken a channel over.
        in_use = channels.probability(CHANNEL_SPREADS) * ~evidence.contradicted(channels, is_found)
        probability[channels.at] = np.maximum(probability[channels.at], in_use)
        self._channels.learn(is_found, np.logical_or.reduce(counted[round.is_new]))
        return probability, is_spur


def _lone_spurs(round: Round, occupied: Mask) -> Mask:
    """The faint bands that lie wholly on what other nodes know as a spur. A node is slow to learn a weak one."""
    is_spur = occupied & (round.status == Status.SPUR.value).any(axis=0)
    if is_spur.any():
        is_spur[is_spur] = round.evidence[:, is_spur].max(axis=0) < FAINT_LINE_SPREADS
        starts, stops = round.grid.runs(occupied)
        widths = stops - starts
        is_spur[occupied] = np.logical_and.reduceat(is_spur[occupied], widths.cumsum() - widths).repeat(widths)
    return is_spur


def _modest_claims(round: Round, is_phantom: Mask) -> Mask:
    """The bins that phantoms call occupied, for those that call few."""
    occupied, known = round.occupied[is_phantom], round.known[is_phantom]
    return occupied[occupied.sum(axis=1) <= FEW_BINS * known.sum(axis=1)].any(axis=0)


class Auto:
    """Leaves phantom nodes out altogether. A deaf node cannot call a bin free, but what it does hear counts."""

    def __init__(self) -> None:
        self._search: _Search | None = None
        self._phantoms: set[str] = set()

    def combine(self, round: Round, trust: Mapping[str, Trust]) -> Ruling:
        weights = np.array([[trust[node].weight] for node in round.nodes], np.float32)
        is_phantom = np.array([trust[node].state == "phantom" for node in round.nodes])
        search = self._search_for(round.grid, set(compress(round.nodes, is_phantom)))
        is_clipping = (round.status == Status.OVERLOAD.value).any(axis=1)
        heard = round.occupied & ~is_phantom[:, None]
        heeded = heard | (round.known & (weights > 0))
        counted = round.known & ~(is_phantom | is_clipping)[:, None]
        witnesses = counted & (weights > 0)
        ghosts, humps = find_ghosts(round, heard, witnesses, is_clipping), search.humps.find(round, witnesses)
        is_sound = ~(ghosts | humps)

        confidence = (round.confidence * (heard & is_sound)).max(axis=0)
        probability = _among_many(confidence, heeded.sum(axis=0, dtype=np.float32).clip(1))
        is_sure = confidence > SURE
        # What a node heard and the zone does not confirm is not free either.
        is_disputed = is_sure | (probability > DOUBTFUL) | (heard & humps).any(axis=0)
        if is_phantom.any():
            is_disputed |= _modest_claims(round, is_phantom)
        doubt = is_disputed * np.uint8(Status.DISPUTED)
        doubt[ghosts.any(axis=0)] = Status.OVERLOAD
        if np.count_nonzero(weights) > 1:
            probability, is_spur = search.refine(round, counted & is_sound, weights, probability, is_sure)
            doubt[is_spur] = Status.SPUR
            probability[_lone_spurs(round, probability > 0.5)] = 0
        return Ruling(probability, heeded, doubt)

    def _search_for(self, grid: Grid, phantoms: set[str]) -> _Search:
        """It starts afresh when a phantom is found out, as its channels hold what that node made up."""
        if self._search is None or self._search.grid != grid or phantoms - self._phantoms:
            self._search = _Search(grid)
        self._phantoms = phantoms
        return self._search
