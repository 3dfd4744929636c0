"""A short fuzz run. This module is also a faulty target, to show that the runner can fail."""

import warnings
from pathlib import Path

from benchmarks.fuzz.runner import fuzz


def seeds():
    return [b"1, 2, 3"]


def run(data):
    if len(data) % 3 == 0:
        raise KeyError(data)
    if len(data) % 3 == 1:
        warnings.warn("overflow", stacklevel=1)
    bytes(3 << 30)


def test_the_readers_survive_damaged_input():
    result = fuzz("readers", cases=500)
    assert not result.failures
    assert 0 < result.refused < result.cases


def test_errors_warnings_and_greed_are_failures():
    failures = fuzz("tests.formats.test_fuzz", cases=30).failures
    for case in failures.values():
        Path(case.partition(": ")[0]).unlink()
    assert {kind.split()[0] for kind in failures} == {"KeyError", "UserWarning", "MemoryError"}
