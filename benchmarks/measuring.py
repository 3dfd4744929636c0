"""What the benchmarks share."""

import time


def cpu_s(work):
    start_s = time.process_time()
    work()
    return time.process_time() - start_s


def verdict(holds):
    return "holds" if holds else "FALLS SHORT"
