"""Simulated transmitters, propagation and receivers, with the truth.

Everything is a function of a seed, a receiver's name and the time, so separate processes see the same world.
"""

from bandwatch.simulate.receiver import NO_FLAWS, Flaws, Receiver
from bandwatch.simulate.scene import Scene, Transmitter
from bandwatch.simulate.town import default_scene

__all__ = ["NO_FLAWS", "Flaws", "Receiver", "Scene", "Transmitter", "default_scene"]
