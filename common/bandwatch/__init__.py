"""Which frequencies are in use, and which are free?

`read(path)` yields sweeps, and `Detector().detect(sweep)` gives a decision for each.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bandwatch.detect.detector import Detector
    from bandwatch.errors import BandwatchError
    from bandwatch.formats import read
    from bandwatch.spectrum import Band, Decision, Grid, Status, Sweep

__all__ = ["Band", "BandwatchError", "Decision", "Detector", "Grid", "Status", "Sweep", "read"]

_MODULES = {"Detector": "detect.detector", "BandwatchError": "errors", "read": "formats"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `bandwatch --help` does not wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'bandwatch' has no attribute {name!r}")
    return getattr(import_module(f"bandwatch.{_MODULES.get(name, 'spectrum')}"), name)
