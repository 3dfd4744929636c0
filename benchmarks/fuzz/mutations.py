"""Damage done to valid inputs: the kinds that disks, pipes, editors and careless programs do."""

import re

_NUMBER = re.compile(rb"-?\d+(\.\d+)?")
EXTREME_NUMBERS = b"0 -0 -1 1 0.0001 1e-300 1e29 1e308 1e999 nan -inf 255 65536 4294967296 18446744073709551616".split()
EXTREME_BYTES = [b"\0", b"\xff", b"\x7f", b"\x80", b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\xef\xbb\xbf"]
PUNCTUATION = [bytes([character]) for character in b"\n\r,;\t\"'.:-#[]{}= "]


def _stretch(rng, data):
    start = rng.randint(0, len(data))
    return start, start + int(2 ** rng.uniform(0, 8))


def _flip(rng, data, seeds):
    at = rng.randint(0, len(data))
    return data[:at] + bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1]) + data[at + 1 :]


def _overwrite(rng, data, seeds):
    at = rng.randint(0, rng.choice([len(data), min(len(data), 64)]))  # headers matter most
    new = rng.choice([*EXTREME_BYTES, rng.randbytes(rng.randint(1, 8))])
    return data[:at] + new + data[at + len(new) :]


def _punctuate(rng, data, seeds):
    at = rng.randint(0, len(data))
    return data[:at] + rng.choice(PUNCTUATION) * rng.choice([1, 1, 1, 2, 2000]) + data[at:]


def _cut(rng, data, seeds):
    start, stop = _stretch(rng, data)
    return rng.choice([data[:start], data[start:], data[:start] + data[stop:]])


def _repeat(rng, data, seeds):
    start, stop = _stretch(rng, data)
    return data[:start] + data[start:stop] * rng.choice([2, 3, 100]) + data[stop:]


def _splice(rng, data, seeds):
    other = rng.choice(seeds)
    return data[: rng.randint(0, len(data))] + other[rng.choice([0, rng.randint(0, len(other))]) :]


def _renumber(rng, data, seeds):
    number = _NUMBER.search(data, rng.randint(0, len(data)))
    if not number:
        return data
    new = rng.choice([*EXTREME_NUMBERS, b"9" * 400, b"%d" % 10 ** rng.uniform(0, 13)])
    if rng.random() < 0.3:
        return data.replace(number[0], new, 100)
    return data[: number.start()] + new + data[number.end() :]


def _move_line(rng, data, seeds):
    lines = data.split(b"\n")
    line = lines.pop(rng.randrange(len(lines)))
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randint(0, len(lines)), line)
    return b"\n".join(lines)


MUTATIONS = [_flip, _overwrite, _punctuate, _cut, _repeat, _splice, _renumber, _move_line]


def mutate(rng, seeds):
    """One of the seeds, changed in a few ways."""
    data = rng.choice(seeds)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        data = rng.choice(MUTATIONS)(rng, data, seeds)
    return data
