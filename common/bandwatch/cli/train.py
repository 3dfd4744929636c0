"""`bandwatch train`: the paper's training on one frame."""

from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import bandwatch
from bandwatch.detect.model import Model
from bandwatch.errors import BandwatchError
from bandwatch.simulate.frames import paper_frame

SIMULATED_SNR_DB = 6.0  # the middle of the paper's range


class NetworkMethod(StrEnum):
    NN = "nn"
    NN_EM = "nn-em"


def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    file: Annotated[Path | None, typer.Argument(help="A recording. Without one, a simulated frame is used.")] = None,
    method: Annotated[NetworkMethod, typer.Option(help="nn: a manual threshold; nn-em: EM's.")] = NetworkMethod.NN_EM,
    sweep: Annotated[int, typer.Option(min=1, help="Which sweep of the recording to train on.")] = 1,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="For nn: 0 is strongest and 1 weakest.")] = 0.6,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same network.")] = 0,
) -> None:
    """Train the paper's network on one frame that holds a transmission, for `detect --model`."""
    from bandwatch.detect.paper.training import train_on_frame  # scikit-learn takes a second to load

    if file is None:
        frame, _ = paper_frame(np.random.default_rng(seed), SIMULATED_SNR_DB, transmissions=2)
    elif file.resolve() == output.resolve():
        raise BandwatchError("the model would overwrite the recording: choose another --output")
    elif chosen := list(islice(bandwatch.read(file), sweep - 1, sweep)):
        frame = chosen[0]
    else:
        raise BandwatchError(f"{file} has fewer than {sweep} sweeps")
    network = train_on_frame(frame.power_db, threshold if method is NetworkMethod.NN else None, seed=seed)
    Model(method.value, "one-frame", vars(network)).save(output)
    typer.echo(f"Wrote {output}. Use it with: bandwatch detect FILE --model {output}", err=True)
