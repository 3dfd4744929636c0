"""Asks all along what is free, in each way that a user can, and holds the answers against the truth."""

import random
import time
from base64 import b64decode
from collections import Counter
from contextlib import suppress

import httpx

from bandwatch_fusion.feed.messages import overlaps
from bandwatch_fusion.web.shapes import GAP_PERCENT
from benchmarks.faults.air import ALWAYS_ON, BIN_HZ, CHANNEL_HZ, CHANNELS, HEARD, on_for_s

# A sweep counts for 5 s. A stamp may be 2 s off, and the center may take 1 s to notice that a verdict has expired.
GRACE_S = 8.0
ASK_EVERY_S = 0.25


class Witness:
    def __init__(self, http, feed, unheard_for_s):
        self._http, self._feed, self._unheard_for_s = http, feed, unheard_for_s
        self.answers, self.offers = Counter(), Counter()
        self.outage_answers = 0  # given while some node's own stretch had to be unknown
        self.longest_lag_s = 0.0
        self.wrong = []

    def watch(self, stop):
        while not stop.wait(ASK_EVERY_S):
            for way in (self.occupancy, self.free, self.feed):
                with suppress(httpx.TransportError):  # a center that is down offers nothing
                    self.judge(way)

    def judge(self, way):
        """A channel must have been unfit both before and after the answer, so a slow one is not blamed for that."""
        before_s = self._unfit_for_s()
        offered = way()
        after_s = self._unfit_for_s()
        unfit_s = {channel: min(before_s[channel], after_s[channel]) for channel in CHANNELS}
        self.answers[way.__name__] += 1
        self.offers[way.__name__] += len(offered)
        self.outage_answers += any(all(unfit_s[channel] > GRACE_S for channel in own[5:15]) for own in HEARD.values())
        for channel in offered:
            self.longest_lag_s = max(self.longest_lag_s, unfit_s[channel])
            if unfit_s[channel] > GRACE_S:
                facts = f"{channel / 1e6} MHz, used or unobserved for {unfit_s[channel]:.1f} s"
                self.wrong.append(f"{time.monotonic():.1f}: {way.__name__} offered {facts}")

    def _unfit_for_s(self):
        now_s = time.monotonic()
        return {channel: max(on_for_s(channel, now_s), self._unheard_for_s(channel, now_s)) for channel in CHANNELS}

    def _get(self, path, **query):
        return self._http.get(f"api/v1/{path}", params=query).raise_for_status().json()

    # Each way gives the channels of which it calls any part free.

    def occupancy(self):
        verdict = self._get("occupancy")
        taken = verdict["bands"] + verdict["unknown"]
        is_free = lambda hz: verdict["start_hz"] < hz < verdict["stop_hz"] and not _touch(taken, hz, hz)  # noqa: E731
        return [channel for channel in CHANNELS if any(map(is_free, _centres_hz(channel)))]

    def free(self):
        """The best channels would hide a wrong one, so it also asks within one that should have none."""
        unfit = random.choice([channel for channel, unfit_s in self._unfit_for_s().items() if unfit_s])
        offers = self._get("free", width_hz=2 * BIN_HZ)["channels"]
        offers += self._get("free", width_hz=2 * BIN_HZ, band=f"{unfit}:{unfit + CHANNEL_HZ}")["channels"]
        return [channel for channel in CHANNELS if _touch(offers, channel, channel + CHANNEL_HZ)]

    def feed(self):
        is_free = lambda hz: self._feed.status(hz - 1, hz + 1) == "free"  # noqa: E731
        return [channel for channel in CHANNELS if any(map(is_free, _centres_hz(channel)))]

    def judge_history(self):
        """No row of the past may call free what was always on, or what nobody covers."""
        frame = {"start_hz": CHANNELS.start, "stop_hz": CHANNELS.stop, "columns": len(CHANNELS)}
        past = self._get("history/waterfall", **frame, **{"from": "1h"})
        uncovered = set(CHANNELS).difference(*HEARD.values())
        for cell, percent in enumerate(b64decode(past["occupancy"])):
            channel = CHANNELS[cell % len(CHANNELS)]
            self.offers["history"] += percent == 0
            if percent != GAP_PERCENT and (channel in uncovered or (channel in ALWAYS_ON and percent < 100)):
                self.wrong.append(f"history has {channel / 1e6} MHz free for {100 - percent}% of a row")
        self.answers["history"] += 1


def _centres_hz(channel):
    return range(channel + BIN_HZ // 2, channel + CHANNEL_HZ, BIN_HZ)


def _touch(spans, start_hz, stop_hz):
    return any(overlaps(span, start_hz, stop_hz) for span in spans)
