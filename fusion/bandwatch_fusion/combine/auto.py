"""The default rule."""

from collections.abc import Mapping

from bandwatch_fusion.combine.round import Round, Trust, believed
from bandwatch_fusion.combine.rules import Ruling


class Auto:
    """What a trusted node hears is occupied."""

    def combine(self, round: Round, trust: Mapping[str, Trust]) -> Ruling:
        heeded = believed(round.nodes, trust)
        return Ruling(round.confidence[heeded].max(axis=0, initial=0), heeded)
