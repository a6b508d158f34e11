"""The linear scorer's templates, and the attributes of a token that they read."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel
from reorder.examples import Text
from reorder.scorers.feature_templates import Templates, compile_templates, distance_bin
from reorder.scorers.token_attributes import ENDING, IS_PUNCTUATION, TAG, WORD, Lexicon

CLASS_COUNTS = (64, 16, 256)
_OPENER, _SINCE, _UNTIL = range(TAG + 4, TAG + 7)
LETTERS = {
    "w": WORD,
    "e": ENDING,
    "t": TAG,
    "c": TAG + 2,  # a coarse and a fine class
    "f": TAG + 3,
    "o": _OPENER,  # the fine class of the first word since the last punctuation
    "s": _SINCE,  # binned distances to the punctuation on either side
    "u": _UNTIL,
}
# `gap` joins a template with the distance and the punctuation between the two words.
PAIR_TEMPLATES = (
    *("tl tr gap", "wl @tr", "wr @tl", "wl gap", "wr gap", "wl-1 gap", "wr-1 gap"),
    *("cl cl+1 cr-1 cr gap", "cl-1 cl cr cr+1 gap", "tr tr+1 @tl", "tl-1 tl @tr"),
    *("tl-1 tl tl+1 gap", "tr-1 tr tr+1 gap"),
    *("ol sl ur @cr", "er ur sl gap", "fr ur gap", "ol sl cl gap"),
)
# These fire with their left atoms at l, and their right atoms at each position from l + 1 to r.
ONWARD_TEMPLATES = ("tl @fr",)
# These fire with their right atoms at r, and their left atoms at each position from l to r - 1.
BACKWARD_TEMPLATES = ("tr @fl",)


class Features(NamedTuple):
    templates: Templates  # pair, onward and backward ones, in that order
    uses_gap: Array
    pairs_end: int
    onward_end: int


def compile_features(pair: list[str], onward: list[str], backward: list[str]) -> Features:
    names = [*pair, *(f"{name} >" for name in onward), *(f"{name} <" for name in backward)]
    uses_gap = np.array(["gap" in name for name in names], np.int64)
    return Features(compile_templates(names, LETTERS), uses_gap, len(pair), len(pair) + len(onward))


def describe(lexicon: Lexicon, text: Text) -> Ragged:
    corpus = lexicon.describe(text)
    corpus = corpus.with_values(np.pad(corpus.values, ((0, 0), (0, 3))))
    _mark_clauses(corpus)
    return corpus


@kernel
def _mark_clauses(corpus: Ragged) -> None:
    tokens = corpus.values
    for sentence in range(len(corpus.offsets) - 1):
        start = corpus.offsets[sentence]
        end = corpus.offsets[sentence + 1]
        first = start
        last = end - 1
        for token in range(start, end):
            tokens[token, _OPENER] = tokens[first, TAG + 3]
            tokens[token, _SINCE] = distance_bin(token - first)
            if tokens[token, IS_PUNCTUATION]:
                first = token + 1
        for token in range(end - 1, start - 1, -1):
            tokens[token, _UNTIL] = distance_bin(last - token)
            if tokens[token, IS_PUNCTUATION]:
                last = token - 1


@inline_kernel
def gap_code(distance: int, punctuation_marks: int) -> int:
    """Added to a template's row. The codes are small, so that a word's rows share cache lines."""
    return 8 * min(punctuation_marks, 2) + distance_bin(distance)
