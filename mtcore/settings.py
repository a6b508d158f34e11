"""Settings that are declared once, as the fields of a class.

Flags, Luigi options, the text of `lopside init` and the Python API's arguments are made from them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from inspect import Parameter, Signature, signature
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, dataclass_transform, get_args, get_origin

from mtcore.errors import LopsideError


class Option(NamedTuple):
    """What a command or a task needs to know about a setting."""

    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    luigi: str = ""  # its name in `luigi.cfg`, if that is not the usual one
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
        low, high = self.low or 0, self.high or float("inf")
        if isinstance(value, kind) and low <= value <= high:  # type: ignore[operator]
            return None
        return f"Give a {noun} from {low}{f' to {high}' if self.high else ' up'}."


def setting(default: Any, help: str, *, in_name: bool = True, **details: Any) -> Any:
    """Declare a field of `Settings`. `details` are those of `Option`, and perhaps `first_default`.

    When you change a default, keep the old one as `first_default`: stage names and saved models
    rely on it. A setting that changes no result is not `in_name`.
    """
    first_default = details.pop("first_default", default)
    metadata = {"option": Option(default, help, **details), "first_default": first_default}
    return field(default=default, repr=in_name, metadata=metadata)


def seed_setting() -> Any:
    return setting(1, "seed of all that is random", low=0, high=2**32 - 1, luigi="seed")


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True, repr=False)
class Settings:
    """A subclass is a frozen dataclass that checks its values.

    Its `repr` goes into the names of stages. It leaves out whatever has its first default, so
    that a new setting reruns nothing.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False)(cls)

    @classmethod
    def options(cls) -> dict[str, Option]:
        declared = (entry for entry in fields(cls) if entry.metadata)
        return {e.name: e.metadata["option"]._replace(type=_plain_type(e.type)) for e in declared}

    @classmethod
    def from_options(cls, values: Mapping[str, Any], preset: Mapping[str, Any] = {}) -> Self:
        """From what a user chose. Values for other classes' settings are ignored."""
        names = (k for k, option in cls.options().items() if not option.is_unset(values.get(k)))
        chosen = {**preset, **{name: values[name] for name in names}}
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in chosen.items()})

    @classmethod
    def chosen(cls, values: Mapping[str, Any]) -> Self:
        """`from_options`, which refuses a value that would have no effect."""
        settings = cls.from_options(values)
        refuse_idle(values, cls.options(), {cls.__name__: settings})
        return settings

    @classmethod
    def from_saved(cls, values: Mapping[str, Any]) -> Self:
        """From a model file, which lacks the settings that came after it."""
        return cls(**{name: values.get(name, old) for name, old in cls._first_defaults().items()})

    def __post_init__(self) -> None:
        for name, option in self.options().items():
            if getattr(self, name) is not option.default:
                option.check(name, getattr(self, name))

    @property
    def idle(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with when that is."""
        return {}

    def changed(self) -> dict[str, Any]:
        """The values that matter to a result, and differ from their first defaults."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.repr}
        defaults = self._first_defaults()
        return {name: value for name, value in sorted(values.items()) if value != defaults[name]}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.changed()})"

    @classmethod
    def _first_defaults(cls) -> dict[str, Any]:
        return {e.name: e.metadata.get("first_default", e.default) for e in fields(cls)}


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
