"""The API of `bandwatch models`."""

from typing import TYPE_CHECKING, Annotated

import msgspec
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from bandwatch.config import Settings
from bandwatch.detect.model import UNTRAINED, Model
from bandwatch.errors import BandwatchError
from bandwatch.units import format_time
from bandwatch_fusion.learning.results import Outcome
from bandwatch_fusion.web.asking import Text, find_zone

if TYPE_CHECKING:
    from bandwatch_fusion.learning.extension import Learning


class TrainingShape(BaseModel):
    version: str
    method: str
    time: str
    outcome: Outcome
    reason: str
    scores: dict[str, dict[str, float]] = Field(
        description="Of the candidate, the incumbent and no model, at the gate."
    )


class ZoneModels(BaseModel):
    zone: str
    version: str
    pinned: bool
    training: str | None = Field(description="The version that is being trained, or waits to be.")
    obstacle: str | None = Field(description="Why the zone cannot be trained now.")
    nodes: dict[str, str] = Field(description="The version that each node last said it runs.")
    trainings: list[TrainingShape] = Field(description="The latest, newest first.")


class Models(BaseModel):
    zones: list[ZoneModels]


class ZoneOrder(Settings):
    zone: str | None = None


class PinOrder(ZoneOrder):
    version: Annotated[str | None, Field(description="A version or `untrained`. By default the one in use.")] = None


class TrainOrder(ZoneOrder):
    model: Annotated[str | None, Field(description="A model file's text, to gate in place of training.")] = None


class Promise(BaseModel):
    zone: str
    version: str


def models_router(learning: "Learning") -> APIRouter:
    router, library = APIRouter(prefix="/models"), learning.library

    def zone_name(typed: str | None) -> str:
        return find_zone(learning.center, typed).name

    def describe(zone: str) -> ZoneModels:
        request = learning.requests.get(zone)  # read first, so that a training is either here or on the shelf
        shelf = library.shelf(zone)
        return ZoneModels(
            zone=zone,
            version=learning.version(zone),
            pinned=shelf.pinned,
            training=request.version if request else None,
            obstacle=learning.obstacle(zone),
            nodes={node: version for node, (its, version) in learning.center.node_models().items() if its == zone},
            trainings=[
                TrainingShape(time=format_time(training.time_s), **msgspec.to_builtins(training))
                for training in reversed(shelf.trainings)
            ],
        )

    @router.get("")
    def models(zone: Text = None) -> Models:
        """Each zone's model, its latest trainings, and which node runs what."""
        return Models(zones=[describe(name) for name in ([zone_name(zone)] if zone else learning.center.zones)])

    @router.post("/train")
    def train(order: TrainOrder) -> Promise:
        """Start a training. Its outcome will be listed under the version that this answers."""
        zone = zone_name(order.zone)
        proposal = None if order.model is None else Model.from_bytes(order.model.encode(errors="replace"))
        return Promise(zone=zone, version=learning.request(zone, proposal))

    @router.post("/pin")
    def pin(order: PinOrder) -> ZoneModels:
        """Keep one version in use, and train no more."""
        if order.version in (None, UNTRAINED):
            zone, version = zone_name(order.zone), order.version
        else:
            zone, version = library.find(order.version)
            if order.zone not in (None, zone):
                raise BandwatchError(f"model {version} belongs to the zone {zone!r}")
        library.choose(zone, version, pinned=True)
        return describe(zone)

    @router.post("/unpin")
    def unpin(order: ZoneOrder) -> ZoneModels:
        """Let the zone learn again."""
        library.choose(zone := zone_name(order.zone), None, pinned=False)
        return describe(zone)

    @router.post("/rollback")
    def rollback(order: ZoneOrder) -> ZoneModels:
        """Pin the version before the one in use."""
        library.roll_back(zone := zone_name(order.zone))
        return describe(zone)

    @router.get("/{version}/file", response_class=Response)
    def file(version: str) -> Response:
        """A promoted model, for `detect --model`."""
        return Response(library.read(library.find(version)[1]).to_bytes(), media_type="application/octet-stream")

    return router
