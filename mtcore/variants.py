"""Aligners, scorers, engines and word models are variants: classes that a table knows by name."""

import pkgutil
from abc import ABC
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from mtcore.errors import LopsideError
from mtcore.io.download import sha256_of
from mtcore.settings import Option, Settings, refuse_idle


class Job(NamedTuple):
    """The folder for a variant's results and logs, and the resources that it may use."""

    folder: Path
    threads: int = 1
    memory_mb: int = 2048
    checkpoint: Path | None = None  # where long work keeps its state, to go on after a kill


class Variant(Settings, ABC):
    """One way to do a job, with its settings as fields. It imports torch only to do the work."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named sets of values. The one named `default` holds unless the user chooses another."""

    def check(self) -> None:
        """Fail now, and not after long work, if it cannot run."""

    @property
    def programs(self) -> Sequence[Path]:
        """The outside programs that it runs, whose contents count in the names of its stages."""
        return ()

    def __repr__(self) -> str:
        return " ".join([super().__repr__(), *self._program_hashes])

    @cached_property
    def _program_hashes(self) -> list[str]:
        return list(map(sha256_of, self.programs))


Kind = TypeVar("Kind", bound=Variant)


class Variants(Generic[Kind]):
    """A table from name to `module:Class`. The first is the default of the option `selector`."""

    def __init__(self, selector: str, help: str, paths: dict[str, str]) -> None:
        self.selector = selector
        self._paths = paths
        self.names = tuple(paths)
        self._choice = Option(self.names[0], help, choices=self.names)

    def __eq__(self, other: object) -> bool:
        """A table equals its copy in a spawned worker."""
        return isinstance(other, Variants) and self._paths == other._paths

    def __hash__(self) -> int:
        return hash(self.names)

    def __getitem__(self, name: str) -> type[Kind]:
        self._choice.check(self.selector, name)
        return pkgutil.resolve_name(self._paths[name])

    def name_of(self, variant: Kind) -> str:
        path = f"{type(variant).__module__}:{type(variant).__name__}"
        return next(name for name in self.names if self._paths[name] == path)

    def from_options(self, values: Mapping[str, Any]) -> Kind:
        """The variant that a user chose, checked, with those values that are its settings."""
        kind = self[values.get(self.selector) or self.names[0]]
        if preset := values.get("preset"):
            self.options()["preset"].check("preset", preset)
        variant = kind.from_options(values, kind.presets.get(preset or "default", {}))
        variant.check()
        return variant

    def chosen(self, values: Mapping[str, Any]) -> Kind:
        """`from_options`, which refuses a value that would have no effect."""
        variant = self.from_options(values)
        self.refuse_idle(values, [variant])
        if (preset := values.get("preset")) not in (None, "default", *variant.presets):
            raise LopsideError(f"{self.name_of(variant)} has no preset {preset}. Leave it out.")
        return variant

    def refuse_idle(self, values: Mapping[str, Any], variants: Sequence[Kind]) -> None:
        options = self.options()
        settings = {
            name: options[name] for name in options if name not in (self.selector, "preset")
        }
        refuse_idle(values, settings, {self.name_of(variant): variant for variant in variants})

    def options(self) -> dict[str, Option]:
        """The selector and all the variants' settings. A default that varies becomes None."""
        variants = [self[name] for name in self.names]
        merged = {self.selector: self._choice}
        if presets := tuple(dict.fromkeys(name for v in variants for name in v.presets)):
            choices = tuple(dict.fromkeys(("default", *presets)))
            merged["preset"] = Option("default", "a named set of sizes", choices=choices)
        for variant in variants:
            for name, option in variant.options().items():
                first = merged.get(name, option)
                is_preset = any(name in values for values in variant.presets.values())
                default = None if is_preset or first.default != option.default else first.default
                choices = tuple(dict.fromkeys(first.choices + option.choices))
                merged[name] = first._replace(default=default, choices=choices)
        return merged
