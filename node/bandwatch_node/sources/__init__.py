"""Live sources of sweeps: a dongle, an rtl_tcp server, a pipe, the simulator or a replayed file."""

from bandwatch_node.sources.opening import open_source
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import ReceiverError, Source

__all__ = ["ReceiverError", "Source", "SourceSettings", "open_source"]
