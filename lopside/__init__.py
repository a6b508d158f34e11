"""Word order for machine translation. These names are the Python API: all else is private.

A line is one sentence, raw or tokenised. Bad input raises `LopsideError`.
"""

from mtcore.errors import LopsideError, explain_hidden_packages

with explain_hidden_packages(ImportError):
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
