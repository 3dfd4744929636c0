"""`python -m bandwatch_fusion.demo.tethered bandwatch ...` runs a command until its standard input closes.

The system closes that pipe however the parent ends, so the command outlives no parent, not even a killed one.
"""

import os
import signal
import sys
import threading
import time

from bandwatch.cli.main import main

GRACE_S = 5.0


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_S)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    del sys.argv[0]
    main()
