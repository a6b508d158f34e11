"""The options of the tasks that users start, as flags of `luigi` and lines of `luigi.cfg`."""

import configparser
import difflib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import luigi

from mtcore.errors import LopsideError
from mtcore.settings import Option
from tasks.framework.options import Group, Options, options_in
from tasks.framework.plain_errors import PlainErrors

_SECTIONS = ("FullExperiment", "RescoreNbest", "WordOrderingExperiment", "ReorderCorpus")
_QUOTED = r"""("[^"\n]*"|'[^'\n]*')"""
_COMMENT = re.compile(rf"{_QUOTED}|(?:^|[ \t]+)[#;].*")
_COMMAND_COMMENT = re.compile(rf"{_QUOTED}|(?:^|[ \t]+)#.*")
_tidied: dict[tuple[str, str], str] = {}
"""Values that must not be tidied again, since they may have lost quotation marks around a `#`."""

TaskClass = TypeVar("TaskClass", bound=type[luigi.Task])


class _Given(str):
    """A flag's value. It is true even if empty, or Luigi would take the flag to be absent."""

    def __bool__(self) -> bool:
        return True


class _Checked(luigi.Parameter):
    """A parameter that keeps a bad value for `check_options`, where Luigi would crash on it."""

    def __init__(self, option: Option) -> None:
        self.option = option
        default = option.default
        if default is None:  # Luigi cannot write None, so 0 or nothing stands for it
            default = 0 if option.type is int and option.low else ""
        choices = f": {', '.join(option.choices)}" if option.choices else ""
        hint = "; 0 for the default" if option.default is None and default == 0 else ""
        text = ",".join(default) if option.type is tuple else default
        super().__init__(text, description=f"{option.help}{choices}{hint}")

    def parse(self, text: Any) -> Any:
        if self.option.type is bool:
            words = {**configparser.ConfigParser.BOOLEAN_STATES, "auto": "auto"}
            return words.get(str(text).lower(), text)
        with suppress(ValueError):
            return self.option.type(text) if self.option.type in (int, float) else text
        return text

    def value_of(self, value: Any) -> Any:
        """The value as a setting takes it, with None for its default."""
        if self.option.type is tuple:
            return tuple(names_in(value))
        return None if self.option.default is None and value == self._default else value


class _Emptiable(_Checked):
    """Names, or text that is empty by default. Its flag with `""` overrules any other value."""

    @classmethod
    def _parser_kwargs(cls, *arguments: Any) -> dict[str, Any]:
        return super()._parser_kwargs(*arguments) | {"type": _Given}

    def parse(self, text: Any) -> Any:
        return str(text)


class _Switch(_Checked, luigi.BoolParameter):
    """A parameter that is off unless its flag is given."""


class _AutoNumber(_Checked):
    """`auto`, or a number."""

    def __init__(self, option: Option) -> None:
        super().__init__(option._replace(default="auto", help=f"{option.help}; or auto"))

    def value_of(self, value: Any) -> Any:
        return None if str(value).lower() == "auto" else value


class _Auto(_Checked):
    """`auto`, or a switch's value. Its flag alone means true."""

    def __init__(self, help: str) -> None:
        super().__init__(Option("auto", f"{help}: auto, true or false", type=bool))

    @classmethod
    def _parser_kwargs(cls, *arguments: Any) -> dict[str, Any]:
        return super()._parser_kwargs(*arguments) | {"nargs": "?", "const": "true"}

    def value_of(self, value: Any) -> Any:
        return decided(value)


def auto_option(help: str) -> Any:
    """An option of the task that the data decides, unless it is given. `decided` reads it."""
    return _Auto(help)


def decided(value: Any) -> bool | None:
    """An `auto_option`'s value, with None for auto."""
    text = str(value).lower()
    return None if text == "auto" else configparser.ConfigParser.BOOLEAN_STATES.get(text, value)


def parameter_of(option: Option) -> _Checked:
    if option.auto:
        return _Auto(option.help) if option.type is bool else _AutoNumber(option)
    if option.type is tuple or (option.type is str and not option.default):
        return _Emptiable(option)
    return (_Switch if option.default is False else _Checked)(option)


def option(default: Any, help: str, **details: Any) -> Any:
    """An option of the task itself. One with a tuple as its default takes names with commas."""
    return parameter_of(Option(default, help, type=type(default), **details))


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def with_options(*groups: Group) -> Callable[[TaskClass], TaskClass]:
    """A decorator that gives a task the options of these groups, which its `options` then holds."""

    def decorate(task: TaskClass) -> TaskClass:
        task.groups = groups
        for name, declared in options_in(groups).items():
            parameter = parameter_of(declared)
            setattr(task, name, parameter)
            parameter.__set_name__(task, name)
        return task

    return decorate


def tidy_section(config: configparser.ConfigParser, section: str) -> None:
    """Undo what people add as they edit: a comment after a value, or quotation marks around it.

    A `%` that is no part of Luigi's `%%` or `%(name)s` is text, as in a URL's `%20`.
    """
    for name, text in config.items(section, raw=True):
        if _tidied.get((section, name)) == text:
            continue
        is_command = name.endswith("command")
        comment = _COMMAND_COMMENT if is_command else _COMMENT
        text = comment.sub(r"\1", text).strip()
        if not is_command and re.fullmatch(_QUOTED, text):
            text = text[1:-1]
        _tidied[section, name] = re.sub(r"%%|%(?!\()", "%%", text)
        config.set(section, name, _tidied[section, name])


class UserTask(PlainErrors):
    """A task that users start."""

    groups: Sequence[Group] = ()

    @classmethod
    def get_param_values(cls, *arguments: Any) -> Any:
        config = luigi.configuration.get_config()
        section = cls.get_task_family()
        if isinstance(config, configparser.ConfigParser) and config.has_section(section):
            tidy_section(config, section)
        try:
            return super().get_param_values(*arguments)
        except configparser.InterpolationError as error:
            raise SystemExit(f"Error: luigi.cfg: {error}") from None

    @cached_property
    def options(self) -> Options:
        parameters = dict(self.get_params())
        names = options_in(self.groups)
        return Options(self.groups, **{n: parameters[n].value_of(getattr(self, n)) for n in names})

    def check_options(self) -> None:
        self._check_spelling()
        for name, parameter in self.get_params():
            value = getattr(self, name)
            if isinstance(parameter, _Checked) and value != parameter._default:
                parameter.option.check(name, parameter.value_of(value))

    def _check_spelling(self) -> None:
        """Refuse a misspelt section or option of `luigi.cfg`, which Luigi would let pass."""
        config = luigi.configuration.get_config()
        section = self.get_task_family()
        known = {*_SECTIONS, *luigi.task_register.Register.task_names()}
        for found in set(config.sections()) - known:
            if difflib.get_close_matches(found.lower(), [section.lower()], cutoff=0.9):
                raise LopsideError(f"luigi.cfg has a section [{found}]. Did you mean [{section}]?")
        names = self.get_param_names(include_significant=True)
        for found in config.options(section) if config.has_section(section) else ():
            if found.replace("-", "_") not in names and found not in config.defaults():
                nearest = difflib.get_close_matches(found.lower(), names, 1, cutoff=0)[0]
                raise LopsideError(f"[{section}] has no option {found!r}. Did you mean {nearest}?")
