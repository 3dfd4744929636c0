"""The installed `bandwatch` command."""

import subprocess
import sys
from pathlib import Path

BANDWATCH = str(Path(sys.executable).with_name("bandwatch"))


def run_command(*words, **options):
    """Run it to its end, and keep what it prints."""
    return subprocess.run([BANDWATCH, *map(str, words)], capture_output=True, text=True, **options)
