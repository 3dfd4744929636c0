"""Feeds a target damaged inputs, in a process of its own with a cap on memory and time.

A target is a module in `targets/` with `seeds() -> list[bytes]`, `run(data)` and perhaps its own `mutate(rng, seeds)`.
`run` may return or raise BandwatchError. Any other exception is a failure, as is a warning, a hang or a crash.
"""

import importlib
import multiprocessing
import os
import random
import resource
import signal
import tempfile
import time
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from bandwatch.errors import BandwatchError
from benchmarks.fuzz import mutations

TARGETS = Path(__file__).with_name("targets")
MAX_MEMORY_BYTES = 2 << 30  # of address space
MAX_CASE_CPU_S = 5
MAX_STALL_S = 120  # of wall time, for a case that waits instead of working


@dataclass
class Result:
    cases: int = 0
    refused: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # for each kind, the file that holds its first case
    slowest_s: float = 0.0
    peak_mb: float = 0.0


def target_names():
    return sorted(path.stem for path in TARGETS.glob("[!_]*.py"))


def fuzz(name, cases, seed=0):
    """Run a target: one of `target_names()`, or the full name of a module."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    begun = context.RawValue("q", 0)
    module = name if "." in name else f"benchmarks.fuzz.targets.{name}"
    worker = context.Process(target=_work, args=(module, cases, seed, begun, sender))
    worker.start()
    sender.close()
    try:
        seen = -1
        while not receiver.poll(MAX_STALL_S):
            if seen == (seen := begun.value):
                raise EOFError
        result = receiver.recv()
        worker.join(MAX_STALL_S)
        return result
    except EOFError:
        return Result(begun.value, failures={"the process crashed or hung": f"case {begun.value} of seed {seed}"})
    finally:
        worker.kill()
        worker.join()
        receiver.close()


class _TooSlow(BaseException):
    """Not an Exception, so that the target cannot swallow it."""


def _interrupt(*_):
    raise _TooSlow(f"over {MAX_CASE_CPU_S} s")


def _work(module, cases, seed, begun, sender):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each thread reserves address space
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _interrupt)
    target = importlib.import_module(module)
    seeds, mutate = target.seeds(), getattr(target, "mutate", mutations.mutate)
    warnings.simplefilter("error")
    result = Result(cases)
    for case in range(1, cases + 1):
        begun.value = case
        data = mutate(random.Random(f"{seed} {case}"), seeds)
        start_s = time.perf_counter()
        signal.setitimer(signal.ITIMER_PROF, MAX_CASE_CPU_S)
        try:
            target.run(data)
        except BandwatchError:
            result.refused += 1
        except (Exception, _TooSlow) as error:
            _note_failure(result, error, data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        result.slowest_s = max(result.slowest_s, time.perf_counter() - start_s)
    result.peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    sender.send(result)


def _note_failure(result, error, data):
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if "bandwatch" in frame.filename), frames[-1])
    kind = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    if kind not in result.failures:
        with tempfile.NamedTemporaryFile(prefix="bandwatch-fuzz-", delete=False) as case:
            case.write(data)
        result.failures[kind] = f"{case.name}: {str(error)[:200]}"
