"""The `[learning]` table of the center's settings."""

from typing import Annotated

from pydantic import Field

from bandwatch.config import Seconds, Settings


class LearningSettings(Settings):
    enabled: bool = True
    every: Annotated[Seconds, Field(ge=1)] = 600.0  # between a zone's trainings, and the time that its sample spans
