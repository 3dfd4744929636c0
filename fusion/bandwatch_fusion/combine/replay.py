"""Running a zone on recordings, with their stamps as the clock."""

import heapq
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from bandwatch.spectrum import Decision
from bandwatch_fusion.combine.round import Verdict
from bandwatch_fusion.combine.schedule import end_stamp_s
from bandwatch_fusion.combine.zone import Zone

log = logging.getLogger(__name__)


def _arrivals(node: str, decisions: Iterable[Decision]) -> Iterator[tuple[float, int, str, Decision]]:
    """Sweeps that share a stamp are numbered, so that the nodes take turns with them."""
    last_s, repeats = None, 0
    for decision in decisions:
        stamp_s = end_stamp_s(decision)
        last_s, repeats = stamp_s, repeats + 1 if stamp_s == last_s else 0
        yield stamp_s, repeats, node, decision


def fuse_decisions(recordings: Mapping[str, Iterable[Decision]], zone: Zone) -> Iterator[Verdict]:
    """One verdict for each round of the nodes' decisions, which are read as they are needed."""
    unannounced = list(recordings)
    skipped: Counter[str] = Counter()
    for now_s, _, node, decision in heapq.merge(*(_arrivals(*recording) for recording in recordings.items())):
        while unannounced:
            zone.expect(unannounced.pop(), now_s)
        verdicts, _, is_late = zone.add(node, decision, now_s)
        skipped[node] += is_late
        yield from verdicts
    yield from zone.flush()
    for node, count in (+skipped).items():
        log.warning("%s: left out %d sweeps that are stamped earlier than the one before", node, count)
