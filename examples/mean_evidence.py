"""A rule of your own: the trusted nodes' mean evidence, bin by bin, against a fixed threshold.

From this folder: bandwatch fuse roof.csv shed.csv --rule mean_evidence:MeanEvidence
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from bandwatch.spectrum import Floats
from bandwatch_fusion.combine.round import Round, Trust

THRESHOLD_SPREADS = 4.0


class MeanEvidence:
    def combine(self, round: Round, trust: Mapping[str, Trust]) -> Floats:
        weights = np.array([[trust[node].weight] for node in round.nodes]) * round.known
        with np.errstate(invalid="ignore"):  # a bin that no trusted node knows becomes NaN, and so unknown
            spreads = (weights * round.evidence).sum(axis=0) / np.sqrt((weights**2).sum(axis=0))
        return ndtr(spreads - THRESHOLD_SPREADS)
