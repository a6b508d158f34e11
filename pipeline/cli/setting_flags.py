"""Make a command's flags from the settings that it takes."""

import pkgutil
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature
from typing import Annotated, Any, Literal

import typer

from mtcore.settings import Option, with_setting_arguments
from pipeline.cli.input_guard import protect_command_inputs

Command = Callable[..., None]

# Named and not imported, so that only the chosen command loads its own.
ALIGNER = "third_party.aligners.aligner_table:ALIGNERS"
SCORER = "reorder.scorers.scorer_table:SCORERS"
WORD_MODEL = "rescoring.models.model_table:WORD_MODELS"
CONVENTIONS = "reorder.stream.markup:Conventions"
SEARCH = "rescoring.search.bag_search:SearchSettings"
EXPANSION = "rescoring.expansion.settings:Expansion"
RERANKING = "rescoring.selection.settings:Reranking"

_sources: dict[Command, tuple[str, ...]] = {}
_filters: set[Command] = set()


def takes(*sources: str) -> Callable[[Command], Command]:
    """A decorator that gives a command the flags of these settings.

    A command's `**settings` gets all of these. A parameter may also name a single one.
    """

    def register(command: Command) -> Command:
        _sources[command] = sources
        return command

    return register


def text_filter(command: Command) -> Command:
    """Mark a command whose `-o` may be its `-i`, because it rewrites that text line by line."""
    _filters.add(command)
    return command


def with_flags(command: Command) -> Command:
    """The command, guarded, and with the signature from which Typer makes its flags."""
    tables = map(pkgutil.resolve_name, _sources.get(command, ()))
    options = {name: option for table in tables for name, option in table.options().items()}
    parameters = with_setting_arguments(command, options).parameters.values()
    flags = [_as_flag(p, options[p.name]) if p.name in options else p for p in parameters]
    free_text = [name for name, o in options.items() if o.type is str and not o.choices]

    @wraps(command)
    def flagged(**arguments: Any) -> None:
        protect_command_inputs(arguments, free_text, command in _filters)
        command(**arguments)

    flagged.__signature__ = Signature(flags)  # type: ignore[attr-defined]
    flagged.__annotations__ = {}  # which Typer would prefer to the signature's
    return flagged


def _as_flag(parameter: Parameter, option: Option) -> Parameter:
    kind: Any = Literal[option.choices] if option.choices else option.type
    kind = list[str] if kind is tuple else kind
    names = [f"--{parameter.name.replace('_', '-')}"] if option.default is False else []
    make: Any = typer.Argument if parameter.default is parameter.empty else typer.Option
    flag = make(*names, help=option.sentence, min=option.low, max=option.high)
    default = None if parameter.default == () else parameter.default
    return parameter.replace(annotation=Annotated[kind | None, flag], default=default)
