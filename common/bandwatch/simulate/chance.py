"""Random numbers that depend only on what they are for, and not on what was drawn before."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from bandwatch.spectrum import Floats

Keys = NDArray[np.uint64]


def key(*labels: str | float) -> int:
    """64 bits that are the same in every process. `1` and `1.0` count as one label."""
    words = [label if isinstance(label, str) else float(label) for label in labels]
    return int.from_bytes(hashlib.blake2b(repr(words).encode(), digest_size=8).digest())


def generator(*labels: str | float) -> np.random.Generator:
    return np.random.default_rng(key(*labels))


def uniform(keys: Keys, salt: int | Keys) -> Floats:
    """A number inside (0, 1) for each key, by the SplitMix64 mixer."""
    bits = keys + np.array(salt, np.uint64, ndmin=1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return (((bits ^ bits >> 31) >> 12) + 0.5) / 2.0**52


def normal(keys: Keys, *labels: str | float) -> Floats:
    """A standard normal number for each key, by the Box-Muller transform."""
    radius, turn = uniform(keys, key("radius", *labels)), uniform(keys, key("turn", *labels))
    return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)
