"""`bandwatch backup`."""

import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.errors import BandwatchError
from bandwatch.files import PARTIAL
from bandwatch_fusion.cli.options import DataOption
from bandwatch_fusion.folder import DataFolder
from bandwatch_fusion.history.database import copy_database


def backup(
    target: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)], data: DataOption = None
) -> None:
    """Copy the center's history, keys, settings and models, while it runs. The copy is a data folder."""
    folder, target = DataFolder(data), target.resolve()
    if not folder.key_path.exists():
        raise BandwatchError(f"{folder.path} is not a center's data folder: give it with --data")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BandwatchError(f"{target} exists already: give a new or empty folder")
    if target.is_relative_to(folder.path.resolve()):
        raise BandwatchError("a backup cannot lie inside the data folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    # The copy gets its name only once it is whole, so a failed one cannot be taken for a backup.
    with tempfile.TemporaryDirectory(dir=target if target.exists() else target.parent) as scratch:
        draft = DataFolder(Path(scratch, "draft"))
        _copy(folder, draft)
        target.mkdir(0o700, exist_ok=True)
        for path in sorted(draft.path.iterdir(), key=draft.key_path.__eq__):
            path.replace(target / path.name)
    print(
        f"Copied to {target}. It holds the center's secret key. To restore: bandwatch fusion --data {target}",
        file=sys.stderr,
    )


def _copy(folder: DataFolder, draft: DataFolder) -> None:
    passing = shutil.ignore_patterns(f"{folder.history_path.name}*", "*.lock", "running.json", f"*{PARTIAL}")
    with folder.editing():
        shutil.copytree(folder.path, draft.path, ignore=passing)
    if running := folder.running():
        shutil.copyfile(running.config, draft.config_path)
    if folder.history_path.exists():
        try:
            copy_database(folder.history_path, draft.history_path)
        except sqlite3.Error as error:
            raise BandwatchError(f"cannot copy history: {error}") from error
