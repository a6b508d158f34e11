"""Word order for machine translation. These names are the Python API: all else is private.

A line is one sentence, raw or tokenised. Bad input raises `LopsideError`.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from mtcore.errors import LopsideError, explain_hidden_packages

if TYPE_CHECKING:
    from lopside.api import (
        compare,
        load_word_model,
        order,
        pool,
        rerank,
        rescore,
        train_reorderer,
        train_word_model,
        tune,
        tune_search,
    )
    from lopside.system.translator import Translator
    from reorder.lop.solver import solve
    from reorder.reorderer import Reorderer
    from rescoring.rescorer import Rescorer
    from rescoring.wordmodel import Prefixes, Traits, WordModel
    from third_party.aligners.text_aligner import Aligner

__all__ = [
    "Aligner",
    "LopsideError",
    "Prefixes",
    "Reorderer",
    "Rescorer",
    "Traits",
    "Translator",
    "WordModel",
    "compare",
    "load_word_model",
    "order",
    "pool",
    "rerank",
    "rescore",
    "solve",
    "train_reorderer",
    "train_word_model",
    "tune",
    "tune_search",
]

_MODULES = {
    "Aligner": "third_party.aligners.text_aligner",
    "Reorderer": "reorder.reorderer",
    "Rescorer": "rescoring.rescorer",
    "Translator": "lopside.system.translator",
    "solve": "reorder.lop.solver",
    **dict.fromkeys(("Prefixes", "Traits", "WordModel"), "rescoring.wordmodel"),
}


def __getattr__(name: str) -> Any:
    """Each name loads on demand, so that a translator starts without the code that trains."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with explain_hidden_packages(ImportError):
        return pkgutil.resolve_name(f"{_MODULES.get(name, 'lopside.api')}:{name}")


def __dir__() -> list[str]:
    return __all__
