"""Loading a researcher's own class. Only names from the local command line or a local file may come here."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from bandwatch.errors import BandwatchError


def load_class(name: str) -> Any:
    """Import `package.module:Class`, from the installed packages or the current folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise BandwatchError(f"cannot load {name}: {error}") from error
