"""What is truly on the air, and a program that writes what a node hears of it, as rtl_power would.

The truth follows the monotonic clock, which all processes share and no fault moves. Only the standard library is used,
since the program starts again with each node.
"""

import math
import random
import sys
import time
from datetime import datetime

BIN_HZ = 10_000
CHANNEL_HZ = 100_000
CHANNELS = range(100_000_000, 107_000_000, CHANNEL_HZ)  # each by its lower edge
# Each node has a stretch of its own and shares one with each neighbour. Nobody covers the top 500 kHz.
HEARD = {name: CHANNELS[15 * index :][:20] for index, name in enumerate(("north", "east", "south", "west"))}
TRANSMITTERS = CHANNELS[2::5]
ALWAYS_ON = TRANSMITTERS[::4]
HIDDEN, DEAF_TO_IT = CHANNELS[32], "south"  # always on too. Two nodes cover it, and only one hears it.
ON_S, CYCLE_S = 16.0, 27.0
SWEEP_S = 0.25
FLOOR_DB, SPREAD_DB, SNR_DB = -40.0, 0.3, 20.0


def on_for_s(channel, now_s):
    """For how long a channel has been in use, or 0."""
    if channel in (*ALWAYS_ON, HIDDEN):
        return math.inf
    if channel not in TRANSMITTERS:
        return 0.0
    since_s = (now_s + 7 * TRANSMITTERS.index(channel)) % CYCLE_S
    return since_s if since_s < ON_S else 0.0


def row(node):
    channels, now_s = HEARD[node], time.monotonic()
    heard = [on_for_s(channel, now_s) > 0 and (channel, node) != (HIDDEN, DEAF_TO_IT) for channel in channels]
    means_db = [FLOOR_DB + SNR_DB * is_heard for is_heard in heard]
    levels = [f"{random.gauss(db, SPREAD_DB):.2f}" for db in means_db for _ in range(CHANNEL_HZ // BIN_HZ)]
    first_hz = channels.start + BIN_HZ // 2  # rtl_power names the centre of the first bin, and repeats the last level
    frame = [first_hz, first_hz + len(levels) * BIN_HZ, f"{BIN_HZ:.2f}", 200]
    return ", ".join(map(str, [f"{datetime.now():%Y-%m-%d, %H:%M:%S}", *frame, *levels, levels[-1]]))


if __name__ == "__main__":
    while True:
        time.sleep(SWEEP_S - time.monotonic() % SWEEP_S)
        print(row(sys.argv[1]), flush=True)
