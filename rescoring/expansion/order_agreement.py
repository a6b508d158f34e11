"""The LOP's score of any hypothesis: how well its order of the source agrees with the matrix.

A sentence that the search built has no decoder's links, so a seq2seq model's soft links say where
each source word went.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from mtcore.formats.nbest import Features
from mtcore.kernels.arrays import Array
from mtcore.text.subword_marks import later_pieces
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.lists.added_features import AGREEMENT
from rescoring.wordmodel import Linker, WordModel


def agreement_features(
    lists: Sequence[Sequence[Sentence]],
    sources: Sequence[Sentence],
    matrices: Sequence[Array],
    models: Sequence[WordModel],
) -> list[list[Features]]:
    """`AGREEMENT` for some translations of each source, by the first model that can link."""
    linker = cast(Linker, next(model for model in models if model.traits.can_link))
    rows = [row for row, sentences in enumerate(lists) if any(sentences)]
    cut = [[words[:MAX_TOKENS] for words in lists[row]] for row in rows]
    values = [np.zeros((len(sentences), 2)) for sentences in lists]
    for row, links in zip(rows, linker.links(cut, [sources[row] for row in rows]), strict=True):
        values[row] = agreement(links, _by_token(matrices[row], sources[row]))
    return [[{AGREEMENT: pair} for pair in part.tolist()] for part in values]


def agreement(links: Array, matrix: Array) -> Array:
    """[translation, 2]: the sum of what the matrix says for the order of each pair, and against.

    `links` is [translation, word, source word]. A source word counts once at most, and for less
    if it is hardly translated.
    """
    places = links / np.maximum(links.sum(axis=1, keepdims=True), 1)
    earlier = places.cumsum(axis=1) - places
    precedes = earlier.swapaxes(1, 2) @ places  # [translation, source word, source word]
    preferences = matrix - matrix.T
    sides = np.stack([preferences.clip(min=0), preferences.clip(max=0)], axis=-1)
    return np.tensordot(precedes, sides, axes=2)


def _by_token(matrix: Array, source: Sentence) -> Array:
    """The matrix of a source's words, with a row and a column for each of their pieces."""
    words = np.cumsum(np.logical_not(later_pieces(source[:MAX_TOKENS]))) - 1
    words = words.clip(max=len(matrix) - 1)
    return matrix[np.ix_(words, words)]
