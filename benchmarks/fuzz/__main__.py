"""Fuzz everything that reads outside input. The goal is no crash, hang or traceback."""

import argparse
import sys

from benchmarks.fuzz.runner import MAX_CASE_CPU_S, MAX_MEMORY_BYTES, fuzz, target_names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(target_names())}; all by default")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(f"Caps: {MAX_MEMORY_BYTES >> 30} GB of address space, {MAX_CASE_CPU_S} CPU-seconds a case")
    has_failed = False
    for name in arguments.names or target_names():
        result = fuzz(name, arguments.cases, arguments.seed)
        print(
            f"{name}: {result.cases:,} cases, {result.refused:,} refused, slowest {result.slowest_s:.2f} s, "
            f"peak {result.peak_mb:.0f} MB, {len(result.failures)} kinds of failure (goal 0)",
            flush=True,
        )
        for kind, case in result.failures.items():
            print(f"  {kind}: {case}")
        has_failed |= bool(result.failures)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
