"""Valid models for tests that only pass one along."""

from bandwatch.detect.model import Model
from bandwatch.detect.paper.methods import shipped_network


def some_model(version="v1", method="auto"):
    if method == "auto":
        channel = {"start_hz": 100e6, "stop_hz": 100.2e6, "threshold": 3, "log_odds": 1, "usage": 0.5, "strength": 4}
        return Model(method, version, {name: [value] for name, value in channel.items()} | {"slope": 2})
    return Model(method, version, vars(shipped_network(method)))
