"""Looking into a node's spool without disturbing it."""

from bandwatch.wire import decode_up
from bandwatch_node.uplink.segment import Segment


def spooled(data_dir):
    """The numbers of the reports on disk. While the node runs, a file that it renames just then is missed."""
    numbers = []
    for path in sorted(data_dir.glob("node-*/spool/*.spool")):
        segment = Segment(path.parent, 0, "")
        segment.path = path
        numbers += [decode_up(frame).number for frame in segment.read()]
    return numbers
