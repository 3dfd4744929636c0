"""Looking into a node's spool without disturbing it."""

from bandwatch.wire import decode_up
from bandwatch_node.uplink.segment import Segment


def spooled_reports(data_dir):
    """The reports on disk. While the node runs, a file that it renames just then is missed."""
    for path in sorted(data_dir.glob("node-*/spool/*.spool")):
        segment = Segment(path.parent, 0, "")
        segment.path = path
        yield from map(decode_up, segment.read())


def spooled(data_dir):
    return [report.number for report in spooled_reports(data_dir)]
