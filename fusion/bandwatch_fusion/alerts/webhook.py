"""Delivering alerts. Each receiver has a thread of its own, so a slow one delays nothing else."""

import logging
import queue
import secrets
import threading
from collections import Counter
from typing import Any

import httpx

from bandwatch_fusion.addresses import Address

log = logging.getLogger(__name__)

MAX_WAITING = 1000
TIMEOUT_S = 10.0
RETRY_AFTER_S = (1, 2, 5, 15, 60, 300)  # long enough for a receiver to restart
WORTH_RETRYING = (408, 425, 429)  # and every 5xx


class Webhook:
    """`outcomes` counts the alerts that were sent, failed and dropped."""

    def __init__(self, url: str, outcomes: Counter[str]) -> None:
        self._url, self._outcomes = httpx.URL(url), outcomes
        self._waiting: queue.Queue[dict[str, Any] | None] = queue.Queue(MAX_WAITING)
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="webhook", daemon=True).start()

    def post(self, alert: dict[str, Any]) -> None:
        try:
            # A retry has the same id, so that the receiver can tell it from a new alert.
            self._waiting.put_nowait({"id": secrets.token_hex(8), **alert})
        except queue.Full:
            self._outcomes["dropped"] += 1

    def close(self) -> None:
        self._closed.set()
        if not self._waiting.full():
            self._waiting.put(None)

    def _run(self) -> None:
        was_failing = False
        with httpx.Client(timeout=TIMEOUT_S, trust_env=not Address(self._url.host, 0).is_loopback) as client:
            while not self._closed.is_set() and (alert := self._waiting.get()):
                failure = self._deliver(client, alert)
                self._outcomes["failed" if failure else "sent"] += 1
                if failure and not was_failing:
                    # The rest of the URL is often a secret.
                    log.warning("Cannot deliver alerts to %s: %s", self._url.host, failure)
                was_failing = bool(failure)

    def _deliver(self, client: httpx.Client, alert: dict[str, Any]) -> str:
        """Why it failed in the end, if it did."""
        for wait_s in (0, *RETRY_AFTER_S):
            if self._closed.wait(wait_s):
                return "the webhook was closed"
            try:
                with client.stream("POST", self._url, json=alert) as response:  # its body is never read
                    status = response.status_code
            except httpx.HTTPError as error:
                failure = type(error).__name__
                continue
            failure = "" if 200 <= status < 300 else f"HTTP {status}"
            if status < 500 and status not in WORTH_RETRYING:
                break
        return failure
