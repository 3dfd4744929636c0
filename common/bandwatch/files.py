"""Writing files that must survive a power cut."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """Replace the file whole or not at all."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
