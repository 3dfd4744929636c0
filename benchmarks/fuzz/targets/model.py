"""The model loader. What it lets in must also run."""

import hashlib
import random

from bandwatch import Detector, Grid
from bandwatch.detect.model import Model
from bandwatch.detect.paper.network import NEIGHBOURS
from bandwatch.simulate import Receiver, default_scene
from benchmarks.fuzz import mutations
from tests.detect.models import some_model

SWEEP = Receiver(default_scene([(99e6, 102e6)]), Grid.regular(99e6, 10e3, 256)).sweep(0)


def signed(body: bytes) -> bytes:
    return b"bandwatch-model 1 %s\n%s" % (hashlib.sha256(body.rstrip()).hexdigest().encode(), body)


def seeds() -> list[bytes]:
    zones = {"hidden_weights": [[0.5]] * NEIGHBOURS, "hidden_biases": [-1], "output_weights": [4], "output_bias": 0}
    return [model.to_bytes() for model in (some_model(), some_model(method="nn"), Model("nn-em", "v1", zones))]


def mutate(rng: random.Random, seeds: list[bytes]) -> bytes:
    """Most cases get a right checksum, or they would never reach the arrays."""
    if rng.random() < 0.2:
        return mutations.mutate(rng, seeds)
    return signed(mutations.mutate(rng, [seed.partition(b"\n")[2] for seed in seeds]))


def run(data: bytes) -> None:
    Detector(model=Model.from_bytes(data)).detect(SWEEP)
