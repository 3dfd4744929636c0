"""A secondary radio: it borrows a free channel, and leaves when the owner returns or the feed falls silent.

    bandwatch enroll radio --listener
    python examples/secondary_radio.py radio.toml 96.5M:96.7M 97.3M:97.5M

It prints what it would do. Put the calls to your transmitter in `start` and `stop`.
"""

import argparse
from contextlib import suppress

from bandwatch.errors import BandwatchError
from bandwatch.units import parse_range_hz
from bandwatch_fusion.feed.client import FeedClient


def start(channel: str) -> None:
    print(f"using {channel}", flush=True)


def stop(channel: str, reason: str) -> None:
    print(f"left {channel}: {reason}", flush=True)


def borrow(feed: FeedClient, channels: dict[str, tuple[float, float]]) -> None:
    """Use the first free channel for as long as it stays free, and then the next."""
    channel = None
    while True:
        if channel and (status := feed.status(*channels[channel])) != "free":
            stop(channel, status)
            channel = None
        if not channel:
            channel = next((name for name, range_hz in channels.items() if feed.status(*range_hz) == "free"), None)
            if channel:
                start(channel)
        feed.receive()  # returns at once on news, and soon without any: silence must be noticed too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("enrolment", help="a file from `bandwatch enroll`")
    parser.add_argument("channels", nargs="+", metavar="START:STOP", help="in order of preference")
    options = parser.parse_args()
    try:
        channels = {name: parse_range_hz(name) for name in options.channels}
        with FeedClient(options.enrolment) as feed, suppress(KeyboardInterrupt):
            borrow(feed, channels)
    except (BandwatchError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
