"""Trust, learned without labels."""

from collections.abc import Mapping

from bandwatch_fusion.combine.round import Round, Trust

UNPROVEN = Trust(1.0, "unproven", "too few common signals to judge it by")


class Ledger:
    """Each node's trust."""

    def __init__(self) -> None:
        self.trust: Mapping[str, Trust] = {}

    def forget(self, node: str) -> None:
        self.trust = {name: trust for name, trust in self.trust.items() if name != node}

    def update(self, round: Round) -> None:
        self.trust = {**self.trust, **dict.fromkeys(round.nodes, UNPROVEN)}
