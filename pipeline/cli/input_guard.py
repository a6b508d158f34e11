"""Before any command runs, refuse an output that would destroy one of its inputs."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mtcore.io.writing import is_stream, protect_inputs

_LISTS_OF_NAMES = ("models", "baseline", "systems")


def protect_command_inputs(
    arguments: Mapping[str, Any], settings: Collection[str], is_filter: bool
) -> None:
    """Refuse a command's output if it is one of its inputs.

    Every path but `output` is an input, and so is any folder that one of `settings` names.

    A filter may replace its own text, since the new file appears only once it is whole.
    """
    if "output" not in arguments:
        return
    output = arguments["output"]
    inputs = dict(arguments, output=None)
    if is_filter and output and not is_stream(output):
        del inputs["input"]
    elif inputs.get("input", "absent") is None:
        inputs["input"] = Path("/dev/stdin")
    paths = (
        path for name, value in inputs.items() for path in _paths(name, value, name in settings)
    )
    protect_inputs(output, paths)


def _paths(name: str, value: Any, is_setting: bool) -> Iterator[Path]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, Path):
            yield item
        elif item and name in _LISTS_OF_NAMES:
            folder = item.removeprefix("hf:")
            yield from (
                Path(part) for part in (folder, folder.split("?")[0], *item.split(",")) if part
            )
        elif is_setting and item and os.path.isdir(str(item)):  # noqa: PTH112 (any text is safe)
            yield Path(item)
