"""Reading and writing recordings."""

from bandwatch.formats.damage import Damage
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.recognise import read
from bandwatch.formats.recording import Recording

__all__ = ["Damage", "ReadOptions", "Recording", "read"]
