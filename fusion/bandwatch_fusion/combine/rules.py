"""What a rule is, the votes, and finding a rule by its name."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import BandwatchError
from bandwatch.plugins import load_class
from bandwatch.spectrum import Floats, Ints, Mask
from bandwatch_fusion.combine.round import Round, Trust

RULES = ("auto", "or", "and", "majority", "k-of-n")


class Ruling(NamedTuple):
    """What a rule may return in place of bare probabilities, when it has more to say."""

    probability: Floats
    heeded: Mask | None = None  # node x bin: the words that counted, if not all. A bin with none is unknown
    doubt: NDArray[np.uint8] | None = None  # the unknown Status for a bin that would otherwise be free, else 0


class Rule(Protocol):
    """Sees one zone's rounds in order, and may remember them."""

    def combine(self, round: Round, trust: Mapping[str, Trust]) -> Floats | Ruling:
        """The probability that each bin is occupied. Over a half is occupied, and NaN is disputed."""


class Vote:
    """Counts the nodes that call a bin occupied, among those that know it. Every node is believed."""

    def __init__(self, name: str, k: int) -> None:
        self._name = name
        self._k = k

    def _count(self, votes: Ints, voters: Ints) -> tuple[Mask, Mask | bool]:
        """Which bins pass, and which the vote cannot settle."""
        if self._name == "and":
            return votes == voters, False
        if self._name == "majority":
            return 2 * votes > voters, 2 * votes == voters
        return votes >= self._k, voters < self._k

    def combine(self, round: Round, trust: Mapping[str, Trust]) -> Floats:
        votes = round.occupied.sum(axis=0)
        passes, is_unsettled = self._count(votes, round.known.sum(axis=0))
        probability = passes * round.confidence.max(axis=0)  # a band is as sure as its surest voter
        return np.where(is_unsettled & (votes > 0), np.nan, probability)


def make_rule(name: str, k: int) -> Rule:
    """One of RULES, `3-of-n` for short, or `package.module:Class`."""
    if ":" in name:
        return _own_rule(name)
    name = name.strip().lower()
    if match := re.fullmatch(r"(\d{1,6})-of-n", name):
        name, k = "k-of-n", int(match[1])
    if name not in RULES:
        raise BandwatchError(f"no rule is called {name!r}: use {', '.join(RULES)} or package.module:Class")
    if k < 1:
        raise BandwatchError(f"k-of-n needs at least one vote, not {k}")
    if name == "auto":
        from bandwatch_fusion.combine.auto import Auto

        return Auto()
    return Vote(name, 1 if name == "or" else k)


def _own_rule(name: str) -> Rule:
    rule_class = load_class(name)
    if not (isinstance(rule_class, type) and callable(getattr(rule_class, "combine", None))):
        raise BandwatchError(f"{name} is not a rule: it must be a class with a method combine(round, trust)")
    try:
        return rule_class()
    except TypeError as error:
        raise BandwatchError(f"cannot make the rule {name} without arguments: {error}") from error
