"""The node's loop. All but the receiver's reads happen in this one thread, so nothing changes during a sweep."""

import time
from dataclasses import replace
from threading import Event

from msgspec import structs

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Sweep
from bandwatch.units import format_seconds
from bandwatch.wire import Health, Heartbeat
from bandwatch_node.clock import Clock, monotonic
from bandwatch_node.config import NodeConfig
from bandwatch_node.daemon.journal import Journal
from bandwatch_node.daemon.orders import Orders
from bandwatch_node.daemon.reader import Reader
from bandwatch_node.daemon.reporter import Reporter
from bandwatch_node.daemon.systemd import Watchdog
from bandwatch_node.daemon.vitals import Vitals
from bandwatch_node.uplink.budget import Budget
from bandwatch_node.uplink.conversation import Uplink
from bandwatch_node.uplink.link import wait_for_input
from bandwatch_node.uplink.spool import Spool

# Ticks are for timers only: a sweep or a message wakes the loop at once. Each costs about a third of a sweep's CPU.
BUSY_TICK_S, IDLE_TICK_S = 0.1, 0.5
FIRST_PLAN_WAIT_S = 1.0  # a new node gives the center this long, before it sweeps the default band
LAST_REPORTS_WAIT_S = 10.0  # after standard input has ended


class Node:
    def __init__(self, config: NodeConfig) -> None:
        settings, folder = config.settings, config.folder
        self._settings = settings
        self._watchdog = Watchdog()
        self._journal = Journal()
        self._clock = Clock(folder)
        self._orders = Orders(config, self._journal)
        self._vitals = Vitals(self._journal)
        self._spool = Spool(folder / "spool", settings.spool_cap, self._clock.boot)
        self._recorder = None
        if settings.record_cap:
            from bandwatch_node.daemon.recorder import Recorder  # it brings all the file formats, which take memory

            self._recorder = Recorder(folder / "recordings", settings.record_cap)
        budget = Budget(folder, settings.daily_cap, monotonic())
        self._uplink = Uplink(config.enrolment, self._spool, self._clock, budget, self._heartbeat)
        self._reporter = Reporter(settings.report_interval, budget, self._journal, self._health, self._uplink.submit)
        self._reader = Reader(settings)
        self._tune_due_s = monotonic() + (0 if settings.ranges else FIRST_PLAN_WAIT_S)
        self._dropped = 0

    def run(self, stop: Event) -> None:
        """Work until told to stop, or until standard input ends. What is unacknowledged then stays in the spool."""
        self._watchdog.notify("READY=1")
        try:
            while not stop.is_set() and not self._reader.is_exhausted:
                self._turn()
            self._reporter.flush(monotonic())
            deadline_s = monotonic() + LAST_REPORTS_WAIT_S
            while not stop.is_set() and len(self._spool) and monotonic() < deadline_s:
                self._turn()
            if self._reader.last_error:
                raise self._reader.last_error
        finally:
            self._watchdog.notify("STOPPING=1")
            self._uplink.close()
            self._reader.close()
            if self._recorder:
                self._recorder.write()

    def _turn(self) -> None:
        for order in self._uplink.serve():
            self._orders.obey(order)
        if self._orders.plan_version or monotonic() >= self._tune_due_s:
            self._reader.tune(self._settings.tuning(self._orders.plan))
        if self._spool.dropped > self._dropped:
            self._dropped = self._spool.dropped
            self._journal.note("spool_full", f"the spool has had to drop {self._dropped:,} reports in all")
        if self._recorder:
            self._recorder.write_if_due(monotonic())
        self._watchdog.feed()

        tick_s = IDLE_TICK_S if self._uplink.is_up and not len(self._spool) else BUSY_TICK_S
        wait_for_input([self._reader.doorbell.fileno(), *self._uplink.sockets], tick_s)
        for news in self._reader.take():
            if isinstance(news, Sweep):
                self._sense(news)
            else:
                self._note_fault(news)

    def _sense(self, sweep: Sweep) -> None:
        if jump_s := self._clock.check():
            way = "forward" if jump_s > 0 else "back"
            self._journal.note("clock_jump", f"the clock jumped {way} by {format_seconds(abs(jump_s))}")
            self._uplink.send_heartbeat_soon()
        wall_s = float(sweep.time_s)
        began_s = self._clock.to_monotonic(wall_s, about_s=monotonic() - (sweep.duration_s or 0.0))
        sweep = replace(sweep, time_s=self._clock.date(self._clock.boot, began_s, wall_s)[0])
        try:
            decision = self._orders.detector.detect(sweep)
        except BandwatchError as error:
            return self._note_fault(f"its sweeps cannot be judged: {error}")
        if self._vitals.fault:
            self._uplink.send_heartbeat_soon()
        self._vitals.note_decision(decision, began_s)
        self._reporter.add(decision, began_s, wall_s, monotonic())
        if self._recorder:
            self._recorder.add(sweep)

    def _note_fault(self, cause: str) -> None:
        if not self._vitals.fault:
            self._reporter.flush(monotonic())
            self._uplink.send_heartbeat_soon()
        self._vitals.note_fault(cause)

    def _health(self) -> Health:
        return structs.replace(
            self._vitals.health(),
            interval_s=self._reporter.heartbeat_interval_s,
            model=self._orders.detector.model_version,
            skew_s=self._clock.skew_s,
            spool_reports=len(self._spool),
            spool_bytes=self._spool.size_bytes,
            dropped_reports=self._spool.dropped,
        )

    def _heartbeat(self) -> Heartbeat:
        return Heartbeat(
            run=self._reporter.run,
            wall_s=time.time(),
            monotonic_s=monotonic(),
            health=self._health(),
            plan=self._orders.plan_version,
            model=self._orders.model_version,
        )
