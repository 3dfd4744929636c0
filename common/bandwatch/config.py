"""Users' TOML files, read into pydantic models, with quantities as people type them and errors of one line."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bandwatch.errors import BandwatchError
from bandwatch.units import parse_hz, parse_range_hz, parse_seconds

MAX_TOML_BYTES = 1 << 20  # some 15,000 named channels

Model = TypeVar("Model", bound=BaseModel)


def _parse_range(value: Any) -> tuple[float, float]:
    return parse_range_hz(":".join(map(str, value)) if isinstance(value, list | tuple) else str(value))


def _require_printable(name: str) -> str:
    if not name.isprintable():
        raise BandwatchError("a name cannot hold control characters")
    return name


Hertz = Annotated[float, BeforeValidator(parse_hz)]
Seconds = Annotated[float, BeforeValidator(parse_seconds)]
RangeHz = Annotated[tuple[float, float], BeforeValidator(_parse_range)]
Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_require_printable)]
OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
AnyCase = BeforeValidator(lambda word: str(word).strip().lower())


class Settings(BaseModel):
    """A table of a user's file. A misspelt key is refused, because ignoring it would silently change the result."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def validate(data: Any, model: type[Model], source: str) -> Model:
    """Build a model. An error names `source`, the key (lists count from 1) and the cause."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
        plain = {"extra_forbidden": "no such setting", "missing": "this setting is required"}
        cause = plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        raise BandwatchError(": ".join(filter(None, [source, repr(key)[1:-1], cause]))) from error


def read_toml(path: Path, model: type[Model]) -> Model:
    """Read a file into a model."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise BandwatchError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_TOML_BYTES:
        raise BandwatchError(f"{path} is larger than the limit of {MAX_TOML_BYTES >> 20} MiB")
    try:
        data = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BandwatchError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except RecursionError as error:
        raise BandwatchError(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise BandwatchError(f"{path} is not valid TOML: {error}") from error
    return validate(data, model, str(path))
