"""Numbers in text, one at a time or a million at once."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bandwatch.spectrum import Floats, Ints

GARBLED = math.inf  # stands for text that is no number; NaN is for a number that is missing
MAX_FIELD_BYTES = 96
PADDING = b" " * (MAX_FIELD_BYTES + 8)
MIN_LEVEL_DB = -300.0  # under any noise: a number such as -999 stands for "no level"
MAX_LEVEL = 1e30  # fits a float32

# What C libraries print for NaN and infinity, and what spreadsheets make of that.
_NO_NUMBER = re.compile(rb"|[=']?[-+]?(nan(\(\w*\))?|inf(inity)?|1\.#\w+|1\.\$)|#[\w/]+[?!]?|n/?a|null|none|-+", re.I)
_MULTIPLIERS = np.random.default_rng(0).integers(1 << 63, size=len(PADDING) // 8, dtype=np.uint64) * 2 + 1


def parse_number(text: bytes) -> float:
    """A finite number, NaN for a blank or any spelling of "no number", or else GARBLED."""
    try:
        value = float(text)
    except ValueError:
        return math.nan if _NO_NUMBER.fullmatch(text.strip()) else GARBLED
    return value if abs(value) < MAX_LEVEL else math.nan


def parse_level(text: bytes) -> float:
    return level if (level := parse_number(text)) > MIN_LEVEL_DB else math.nan


def to_decibels(power: Floats) -> Floats:
    """Linear power in dB. None at all is no measurement."""
    return 10 * np.log10(np.where(power > 0, power, np.nan))


class FieldCache:
    """Parses many fields of a text at once, by remembering what each spelling meant.

    A recording spells the same few thousand levels and hops over and over. Looking them up in a hash table, with
    whole-array operations, is several times as fast as any parser, and leaves the parsing to one plain function.
    """

    def __init__(self, parse: Callable[[bytes], Any], dtype: DTypeLike, slot_bits: int) -> None:
        self._slot_bits = slot_bits  # spellings that share a slot are merely parsed again
        self._parse = parse
        self._dtype = dtype
        self._tables: dict[int, tuple[NDArray[np.uint64], NDArray[Any]]] = {}  # by the words in a key

    def __call__(self, texts: NDArray[np.bytes_]) -> NDArray[Any]:
        """The meaning of each of some `spellings`."""
        words = texts.itemsize // 8
        keys = texts.view(np.uint64).reshape(-1, words)
        if words not in self._tables:
            size = 1 << self._slot_bits
            self._tables[words] = np.zeros((size, words), np.uint64), np.zeros(size, self._dtype)
            self._tables[words][1][0] = self._parse(b"")  # an empty field has the key of an unused slot
        known_keys, known_values = self._tables[words]
        hashes = keys[:, 0] * _MULTIPLIERS[0] if words == 1 else keys @ _MULTIPLIERS[:words]
        hashes >>= np.uint64(64 - self._slot_bits)
        slots = hashes.view(np.int64)
        values = known_values.take(slots)
        missed = np.flatnonzero(known_keys.take(slots, axis=0) != keys)
        if missed.size:
            if words > 1:
                missed //= words
                missed = missed[np.concatenate([[True], missed[1:] != missed[:-1]])]
            new_texts = texts[missed].tolist()
            numbering = {text: number for number, text in enumerate(set(new_texts))}
            parsed = np.array([*map(self._parse, numbering)], self._dtype)
            values[missed] = parsed.take([*map(numbering.__getitem__, new_texts)])
            known_keys[slots[missed]], known_values[slots[missed]] = keys[missed], values[missed]
        return values


def spellings(padded: bytes, starts: Ints, stops: Ints, spare_bytes: int = 0) -> NDArray[np.bytes_]:
    """Fields as strings of whole 8-byte words. The text must hold no NUL, and end in PADDING."""
    lengths = stops - starts
    longest = int(lengths.max(initial=1))
    size = 8 * math.ceil((min(longest, MAX_FIELD_BYTES) + spare_bytes) / 8)
    windows = np.ndarray(len(padded) - size + 1, "u8" if size == 8 else f"V{size}", padded, strides=(1,))
    words = windows[starts].view(np.uint64)
    words &= _masks(size).take(lengths, axis=0, mode="clip").ravel()
    texts = words.view(f"S{size}")
    if longest > MAX_FIELD_BYTES:
        texts[lengths > MAX_FIELD_BYTES] = b"?"
    return texts


@cache
def _masks(size: int) -> NDArray[np.uint64]:
    """For each length, the words that keep so many bytes."""
    return (np.tri(size + 1, size, -1, np.uint8) * np.uint8(255)).view(np.uint64)
