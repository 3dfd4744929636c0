"""Valid models for tests that only pass one along."""

import numpy as np

from bandwatch.detect.model import Model
from bandwatch.detect.paper.methods import shipped_network


def some_model(version="v1", method="auto", channels=1):
    if method == "auto":
        start_hz = 100e6 + 1e6 / 3 * np.arange(channels)
        alike = {"threshold": 3, "log_odds": 1, "usage": 0.5, "strength": 4}
        columns = {name: [value] * channels for name, value in alike.items()}
        return Model(method, version, columns | {"start_hz": start_hz, "stop_hz": start_hz + 200e3, "slope": 2})
    return Model(method, version, vars(shipped_network(method)))
