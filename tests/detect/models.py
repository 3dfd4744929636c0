"""Valid models for tests that only pass one along."""

from bandwatch.detect.model import Model
from bandwatch.detect.paper.methods import shipped_network


def some_model(version="v1", method="auto"):
    if method == "auto":
        return Model(method, version, {"start_hz": [100.0e6], "stop_hz": [100.2e6], "threshold": 3.0})
    return Model(method, version, vars(shipped_network(method)))
