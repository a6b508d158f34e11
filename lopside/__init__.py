"""Word order for machine translation. These names are the Python API: all else is private.

A line is one tokenised sentence, with spaces between its tokens. Bad input raises `LopsideError`.
"""

from lopside.comparing import compare
from lopside.nbest import rerank, rescore, tune
from lopside.ordering import load_word_model, order, train_word_model
from lopside.reordering import train_reorderer
from mtcore.errors import LopsideError
from reorder.lop.solver import solve
from reorder.reorderer import Reorderer
from rescoring.wordmodel import WordModel

__all__ = [
    "LopsideError",
    "Reorderer",
    "WordModel",
    "compare",
    "load_word_model",
    "order",
    "rerank",
    "rescore",
    "solve",
    "train_reorderer",
    "train_word_model",
    "tune",
]
