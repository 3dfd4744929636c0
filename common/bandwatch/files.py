"""Writing files that must survive a power cut."""

import os
from pathlib import Path

PARTIAL = ".partial"  # ends the name of a file that is being written


def write_whole(path: Path, data: bytes, *, is_private: bool = False) -> None:
    """Replace a file so that a reader, or a power cut, finds either the old content or the new.

    Only the owner of its folder can read a private one. A file has one writer at a time.
    """
    draft, mode = path.with_name(path.name + PARTIAL), 0o600 if is_private else 0o666
    draft.unlink(missing_ok=True)  # a killed writer may have left one
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if is_private and os.name == "posix" and os.geteuid() == 0:  # after `sudo`, a service must still read it
                os.fchown(file.fileno(), path.parent.stat().st_uid, path.parent.stat().st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
