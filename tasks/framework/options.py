"""A task's options as plain data, from which its settings and variants are made with no Luigi."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mtcore.settings import Option
from mtcore.variants import Variants


class Group(NamedTuple):
    """The options that come from a `Settings` class, or from a table of variants."""

    heading: str
    source: Any
    prefix: str = ""
    changes: Mapping[str, Mapping[str, Any] | None] = {}
    """For a setting, what its option has otherwise, such as its default. None leaves it out."""

    @property
    def names(self) -> dict[str, str]:
        """For each setting, the name of its option."""
        return {
            setting: option.luigi or self.prefix + setting
            for setting, option in self.source.options().items()
            if self.changes.get(setting, {}) is not None
        }

    @property
    def options(self) -> dict[str, Option]:
        declared = self.source.options()
        return {
            name: declared[setting]._replace(**self.changes.get(setting) or {})
            for setting, name in self.names.items()
        }


def options_in(groups: Sequence[Group]) -> dict[str, Option]:
    """All the options, by name. One that several groups share is as the first declares it."""
    options: dict[str, Option] = {}
    for group in groups:
        options |= {name: option for name, option in group.options.items() if name not in options}
    return options


class Options:
    """The values that a user gave for some groups of options, and the defaults of the others."""

    def __init__(self, groups: Sequence[Group], **given: Any) -> None:
        values = {name: option.default for name, option in options_in(groups).items()}
        if unknown := given.keys() - values.keys():
            raise TypeError(f"There is no option {min(unknown)}")
        values |= given
        self._values = {
            group.source: {setting: values[name] for setting, name in group.names.items()}
            for group in groups
        }

    def settings(self, source: Any, **changes: Any) -> Any:
        """The `Settings`, or the variant, that a group's options describe."""
        return source.from_options(self._values[source] | changes)

    def given(self, source: Any, setting: str) -> Any:
        """The value of one option, as it was given."""
        return self._values[source][setting]

    def refuse_idle(self, table: Variants[Any], variants: Sequence[Any], *spared: str) -> None:
        """Refuse an option of a table that none of its chosen variants heeds."""
        values = {name: v for name, v in self._values[table].items() if name not in spared}
        table.refuse_idle(values, variants)
