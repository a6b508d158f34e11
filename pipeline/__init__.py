"""What users start: the Luigi tasks `FullExperiment` and `ReorderCorpus`, and `lopside`."""

import pkgutil
import sys
from typing import Any

_TASKS = {
    "FullExperiment": "pipeline.experiment:FullExperiment",
    "ReorderCorpus": "tasks.reorder_corpus:ReorderCorpus",
}
__all__ = list(_TASKS)


def __getattr__(name: str) -> Any:
    """The tasks load on demand, because the `lopside` command must start without Luigi."""
    if name not in _TASKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_TASKS[name])


if "luigi" in sys.modules and f" --module {__name__} " in f" {' '.join(sys.argv)} ".replace(
    "=", " "
):
    pkgutil.resolve_name("pipeline.launch:configure_luigi")()
    for _name in _TASKS:
        __getattr__(_name)
