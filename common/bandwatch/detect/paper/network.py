"""The paper's neural network, run on numpy alone."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bandwatch.detect.odds import probability_of
from bandwatch.detect.paper.steps import approximate
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats

MAX_NEURONS = 64  # bounds what a model can cost a node
NEIGHBOURS = 5  # coefficients that a network trained on a zone sees at once
ZONE_LEVEL = 3  # of those coefficients


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer of tanh neurons.

    With one input it reads a rescaled coefficient, as in the paper. With `NEIGHBOURS` it reads `neighbourhoods`.
    """

    hidden_weights: Floats  # inputs x neurons
    hidden_biases: Floats
    output_weights: Floats
    output_bias: Floats

    def __post_init__(self) -> None:
        neurons = self.hidden_biases.size
        if not (
            0 < neurons <= MAX_NEURONS
            and self.hidden_weights.shape in ((1, neurons), (NEIGHBOURS, neurons))
            and self.hidden_biases.shape == self.output_weights.shape == (neurons,)
            and self.output_bias.shape == ()
        ):
            raise BandwatchError(f"a network needs 1 or {NEIGHBOURS} inputs, up to {MAX_NEURONS} neurons and 1 output")

    @property
    def reads_neighbours(self) -> bool:
        return len(self.hidden_weights) == NEIGHBOURS

    def log_odds(self, inputs: Floats) -> Floats:
        """Of a signal, for each row of inputs."""
        return np.tanh(inputs @ self.hidden_weights + self.hidden_biases) @ self.output_weights + self.output_bias

    def occupancy(self, evidence: Floats) -> Floats:
        """A zone's network's probability of a signal in each bin. Heights above the floor need no gate."""
        probability = probability_of(self.log_odds(neighbourhoods(evidence)))
        return probability.repeat(2**ZONE_LEVEL)[: len(evidence)]


def neighbourhoods(evidence: Floats) -> Floats:
    """A row for each coefficient: its height above the floor and its neighbours', with strong ones compressed."""
    heights = np.arcsinh(approximate(np.nan_to_num(evidence), ZONE_LEVEL))
    return sliding_window_view(np.pad(heights, NEIGHBOURS // 2), NEIGHBOURS)
