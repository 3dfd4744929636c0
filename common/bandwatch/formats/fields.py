"""Numbers in text, one at a time or a million at once."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from bandwatch.spectrum import Floats, Ints

GARBLED = math.inf  # stands for text that is no number; NaN is for a number that is missing
MAX_FIELD_BYTES = 96
MAX_LINEAR_POWER = 0.01  # levels that are all positive and mostly below this are no decibels
MAX_LEVEL = 1e30  # fits a float32

# What C libraries print for NaN and infinity, and what spreadsheets make of that.
_NO_NUMBER = re.compile(rb"|[=']?[-+]?(nan(\(\w*\))?|inf(inity)?|1\.#\w+|1\.\$)|#[\w/]+[?!]?|n/?a|null|none|-+", re.I)
_MASKS = np.where(np.arange(MAX_FIELD_BYTES) < np.arange(MAX_FIELD_BYTES + 1)[:, None], 255, 0).astype(np.uint8)
_MULTIPLIERS = np.random.default_rng(0).integers(1 << 63, size=MAX_FIELD_BYTES // 8, dtype=np.uint64) * 2 + 1


def parse_number(text: bytes) -> float:
    """A finite number, NaN for a blank or any spelling of "no number", or else GARBLED."""
    try:
        value = float(text)
    except ValueError:
        return math.nan if _NO_NUMBER.fullmatch(text.strip()) else GARBLED
    return value if abs(value) < MAX_LEVEL else math.nan


def to_decibels(power: Floats) -> Floats:
    """Linear power in dB. None at all is no measurement."""
    return 10 * np.log10(np.where(power > 0, power, np.nan))


class FieldCache:
    """Parses many fields of a text at once, by remembering what each spelling meant.

    A recording spells the same few thousand levels and hops over and over. Looking them up in a hash table, with
    whole-array operations, is several times as fast as any parser, and leaves the parsing to one plain function.
    """

    def __init__(self, parse: Callable[[bytes], float | Sequence[float]], slot_bits: int, numbers: int = 1) -> None:
        self._parse = parse
        self._slot_bits = slot_bits
        self._shape = (1 << slot_bits, numbers) if numbers > 1 else (1 << slot_bits,)
        self._tables: dict[int, tuple[NDArray[np.uint64], Floats]] = {}  # by the words in a key

    def __call__(self, padded: bytes, starts: Ints, lengths: Ints) -> Floats:
        """The numbers in each field of a text that suits `spellings`."""
        texts = spellings(padded, starts, lengths)
        words = texts.itemsize // 8
        keys = texts.view(np.uint64).reshape(-1, words)
        if words not in self._tables:
            # An unused slot has the key of an empty field.
            values = np.full(self._shape, self._parse(b""), float)
            self._tables[words] = np.zeros((len(values), words), np.uint64), values
        known_keys, known_values = self._tables[words]
        hashes = keys[:, 0] * _MULTIPLIERS[0] if words == 1 else keys @ _MULTIPLIERS[:words]
        slots = (hashes >> np.uint64(64 - self._slot_bits)).view(np.int64)
        values = known_values.take(slots, axis=0)
        missed = np.flatnonzero(known_keys.take(slots, axis=0) != keys) // words
        if missed.size:
            missed = missed[np.diff(missed, prepend=-1) > 0]
            new_texts = texts[missed].tolist()
            parsed = {text: self._parse(text) for text in set(new_texts)}
            values[missed] = [parsed[text] for text in new_texts]
            known_keys[slots[missed]], known_values[slots[missed]] = keys[missed], values[missed]
        if texts.itemsize == MAX_FIELD_BYTES:
            values[lengths > MAX_FIELD_BYTES] = GARBLED
        return values


def spellings(padded: bytes, starts: Ints, lengths: Ints) -> NDArray[np.bytes_]:
    """Fields as strings of whole 8-byte words. The text must hold no NUL, and run on for MAX_FIELD_BYTES after them."""
    size = 8 * math.ceil(min(lengths.max(initial=1), MAX_FIELD_BYTES) / 8)
    windows = np.ndarray(len(padded) - size + 1, "u8" if size == 8 else f"V{size}", padded, strides=(1,))
    words = windows[starts].view(np.uint64)
    words &= np.ascontiguousarray(_MASKS[:, :size]).view(np.uint64).take(lengths, axis=0, mode="clip").ravel()
    return words.view(f"S{size}")
