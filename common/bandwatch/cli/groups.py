"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

CommandCode = Callable[..., None]


def option_group(name: str, build: Callable[..., Any]) -> Callable[[CommandCode], CommandCode]:
    """A decorator that gives a command the options of `build`, and passes its result as the parameter `name`."""
    added = inspect.signature(build).parameters

    def decorate(command: CommandCode) -> CommandCode:
        @wraps(command)
        def with_options(*arguments: Any, **keywords: Any) -> None:
            group = build(**{option: keywords.pop(option) for option in added if option in keywords})
            command(*arguments, **keywords, **{name: group})

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
        parameters = [*own, *added.values()]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate
