"""Running one training in a process of its own, so that neither its work nor its crash touches fusion."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable

import msgspec

from bandwatch_fusion.learning.results import Job, Result

TIMEOUT_S = 1800.0  # the largest sample takes a few minutes on a small machine
LEAST_PRIORITY = 19
IDLE_FROM_LOAD = 0.6  # a center that uses this much of a core leaves a training only its idle time
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class TrainingProcess(threading.Thread):
    """Starts the process, waits for it, and calls `on_result` from this thread, unless it was cancelled."""

    def __init__(self, job: Job, on_result: Callable[[Result], None], center_load: float) -> None:
        super().__init__(name="training", daemon=True)
        self._job, self._on_result = job, on_result
        self._niceness = max(1, round(LEAST_PRIORITY * center_load / IDLE_FROM_LOAD))
        self._process: subprocess.Popen[bytes] | None = None
        self._is_cancelled = False

    def run(self) -> None:
        try:
            result = self._train()
        except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
            result = Result("failed", f"the training could not finish: {error}")
        if not self._is_cancelled:
            self._on_result(result)

    def cancel(self) -> None:
        self._is_cancelled = True
        while self.is_alive():  # it may not have started its process yet
            if self._process:
                self._process.kill()
            self.join(0.05)

    def _train(self) -> Result:
        command = [sys.executable, "-P", "-m", "bandwatch_fusion.learning.training"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | ONE_THREAD) as process:
            self._process = process
            try:
                if os.name == "posix":
                    os.setpriority(os.PRIO_PROCESS, process.pid, min(os.nice(0) + self._niceness, LEAST_PRIORITY))
                answer, complaints = process.communicate(msgspec.msgpack.encode(self._job), TIMEOUT_S)
            finally:
                process.kill()
        if process.returncode:
            last_line = complaints.decode(errors="replace").strip().rpartition("\n")[2]
            return Result("failed", f"the training ended with status {process.returncode} {last_line}".strip())
        return msgspec.msgpack.decode(answer, type=Result)
