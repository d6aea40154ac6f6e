"""Makes a command-line flag of every setting."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer

from ocrmill.app.settings import Settings, flag_of

Command = TypeVar("Command", bound=Callable[..., None])


def with_settings(*, server: bool) -> Callable[[Command], Command]:
    """Adds a flag for each setting.

    The command takes them as `**given`: None where a flag was not used, so that variables apply.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "given"]
        for name, field in Settings.model_fields.items():
            group = str(dict(field.json_schema_extra).get("group"))  # type: ignore[arg-type]
            if name in signature.parameters:
                continue
            has_default = field.default not in (None, [], "") and field.default is not False
            option = typer.Option(
                flag_of(name),
                help=field.description,
                rich_help_panel=group,
                hidden=group == "Server" and not server,
                show_default=str(field.default) if has_default else False,
            )
            annotation = Annotated[_flag_type(field.annotation) | None, option]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _flag_type(annotation: Any) -> Any:
    if annotation in (int, float, str, bool, Path) or get_origin(annotation) in (list, Literal):
        return annotation
    return _flag_type(get_args(annotation)[0])  # This looks inside `| None` or `Annotated`.
