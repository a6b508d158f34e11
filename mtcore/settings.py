"""Settings that are declared once, as the fields of a class.

Flags, Luigi options, the text of `lopside init` and the Python API's arguments are made from them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import wraps
from inspect import Parameter, Signature, signature
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeVar, cast, dataclass_transform, get_args, get_origin

from mtcore.errors import LopsideError

Function = TypeVar("Function", bound=Callable[..., Any])


class Option(NamedTuple):
    """What a command or a task needs to know about a setting."""

    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    luigi: str = ""  # its name in `luigi.cfg`, if that is not the usual one
    auto: bool = False  # it is a switch or a number that the data decides, unless it is given
    type: Any = str

    @property
    def sentence(self) -> str:
        return f"{self.help[0].upper()}{self.help[1:]}."

    def is_unset(self, value: Any) -> bool:
        """Whether the value asks for the default. Luigi has no None, so "" and 0 can too."""
        zero_is_default = self.default is None and bool(self.low)
        return value is None or value == "" or (value == 0 and zero_is_default)

    def check(self, name: str, value: Any) -> None:
        if remedy := self._remedy(value):
            raise LopsideError(f"{name} is {value!r}. {remedy}")

    def _remedy(self, value: Any) -> str | None:
        if self.choices and not set(value if self.type is tuple else [value]) <= set(self.choices):
            return f"Choose from {', '.join(self.choices)}."
        if self.type is bool and value not in (True, False):
            return "Give true or false."
        if self.type not in (int, float):
            return None
        kind, noun = (Integral, "whole number") if self.type is int else (Real, "number")
        low = self.low or 0
        high = self.high or float("inf")
        if isinstance(value, kind) and low <= value <= high:  # type: ignore[operator]
            return None
        return f"Give a {noun} from {low}{f' to {high}' if self.high else ' up'}."


def setting(default: Any, help: str, *, in_name: bool = True, **details: Any) -> Any:
    """Declare a field of `Settings`. `details` are those of `Option`.

    A setting that changes no result is not `in_name`, and so stays out of the names of stages.
    """
    metadata = {"option": Option(default, help, **details)}
    return field(default=default, repr=in_name, metadata=metadata)


def seed_setting() -> Any:
    return setting(1, "seed of all that is random", low=0, high=2**32 - 1, luigi="seed")


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True, repr=False)
class Settings:
    """A frozen dataclass that checks its values, and whose `repr` goes into stages' names."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False)(cls)

    @classmethod
    def options(cls) -> dict[str, Option]:
        declared = (entry for entry in fields(cls) if entry.metadata)
        return {e.name: e.metadata["option"]._replace(type=_plain_type(e.type)) for e in declared}

    @classmethod
    def from_options(cls, values: Mapping[str, Any], preset: Mapping[str, Any] = {}) -> Self:
        """The settings that a user chose. Values for other classes' settings are ignored."""
        names = (k for k, option in cls.options().items() if not option.is_unset(values.get(k)))
        return cls._of({**preset, **{name: values[name] for name in names}})

    @classmethod
    def chosen(cls, values: Mapping[str, Any]) -> Self:
        """`from_options`, which refuses a value that would have no effect."""
        settings = cls.from_options(values)
        refuse_idle(values, cls.options(), {cls.__name__: settings})
        return settings

    @classmethod
    def from_saved(cls, values: Mapping[str, Any]) -> Self:
        """The settings that a file keeps. It may hold other classes' settings too."""
        return cls._of({entry.name: values[entry.name] for entry in fields(cls)})

    @classmethod
    def _of(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})

    def __post_init__(self) -> None:
        for name, option in self.options().items():
            if getattr(self, name) is not option.default:
                option.check(name, getattr(self, name))

    @property
    def idle(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with when that is."""
        return {}

    def __repr__(self) -> str:
        values = sorted((e.name, getattr(self, e.name)) for e in fields(self) if e.repr)
        return f"{type(self).__name__}({dict(values)})"


def refuse_idle(
    values: Mapping[str, Any], options: Mapping[str, Option], users: Mapping[str, Settings]
) -> None:
    """Refuse a value that was chosen for one of the options, and that none of the users heeds.

    `users` are the settings that were made from `values`, each under what a message calls it.
    """
    for name, option in options.items():
        if name == "seed" or option.is_unset(value := values.get(name)) or value == option.default:
            continue
        owners = [user for user in users.values() if name in user.options()]
        if all(name in owner.idle for owner in owners):
            when = owners[0].idle[name] if owners else f"on {' or '.join(users)}"
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            raise LopsideError(f"The setting {name} ({flag}) has no effect {when}. Leave it out.")


def _plain_type(annotation: Any) -> Any:
    """`int` for `int | None`, and `tuple` for `tuple[str, ...]`."""
    return tuple if get_origin(annotation) is tuple else (*get_args(annotation), annotation)[0]


def with_setting_arguments(
    function: Callable[..., Any], options: Mapping[str, Option]
) -> Signature:
    """A function's signature, with a keyword argument for each option in place of `**settings`."""
    declared = signature(function)
    kept = [p for p in declared.parameters.values() if p.kind is not p.VAR_KEYWORD]
    if len(kept) == len(declared.parameters):
        return declared
    new = {name: o.default for name, o in options.items() if name not in declared.parameters}
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=new[name]) for name in new]
    return declared.replace(parameters=kept + added)


def takes_settings(*sources: Any) -> Callable[[Function], Function]:
    """A decorator that shows the settings in a function's signature, and refuses other keywords."""

    def decorate(function: Function) -> Function:
        options = {name: option for source in sources for name, option in source.options().items()}
        signature = with_setting_arguments(function, options)

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            signature.bind(*arguments, **keywords)
            return function(*arguments, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate
