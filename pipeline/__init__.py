"""What users start: the Luigi tasks, and the `lopside` command."""

import pkgutil
import sys
from typing import Any

from mtcore.errors import explain_hidden_packages

_TASKS = {
    "FullExperiment": "pipeline.experiments.full.task:FullExperiment",
    "RescoreNbest": "pipeline.experiments.rescore_nbest:RescoreNbest",
    "WordOrderingExperiment": "pipeline.experiments.word_ordering:WordOrderingExperiment",
    "ReorderCorpus": "tasks.reorder_corpus:ReorderCorpus",
}
__all__ = list(_TASKS)


def __getattr__(name: str) -> Any:
    """The tasks load on demand, because the `lopside` command must start without Luigi."""
    if name not in _TASKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with explain_hidden_packages(SystemExit):
        return pkgutil.resolve_name(_TASKS[name])


_command_line = f" {' '.join(sys.argv)} ".replace("=", " ")
if "luigi" in sys.modules and f" --module {__name__} " in _command_line:
    for _name in _TASKS:
        __getattr__(_name)
    pkgutil.resolve_name("pipeline.experiments.luigi_setup:configure_luigi")()
