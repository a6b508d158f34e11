"""Word translation probabilities from links, and the lexical weight of a phrase pair."""

from typing import NamedTuple

import numpy as np

from mtcore.engine.phrases.extract_pairs import AlignedCorpus
from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import Index, build_index, find, number
from mtcore.kernels.jit import inline_kernel

_NULL = -1
_DECIMALS = 7  # Moses passes these probabilities through a text file


class Lexicon(NamedTuple):
    """p(word | given word) in one direction."""

    pairs: Index
    probabilities: Array
    unlinked: Array  # p(word | the null word)


def count_lexicons(corpus: AlignedCorpus) -> tuple[Lexicon, Lexicon]:
    """p(source | target) and p(target | source)."""
    rows = corpus.links.row_numbers()
    linked, unlinked = [], []
    for column, side in enumerate((corpus.source, corpus.target)):
        tokens = side.offsets[rows] + corpus.links.values[:, column]
        linked.append(side.values[tokens])
        unlinked.append(np.delete(side.values, tokens))
    nulls = [np.full(len(words), _NULL) for words in unlinked]
    source = np.concatenate([linked[0], unlinked[0], nulls[1]])
    target = np.concatenate([linked[1], nulls[0], unlinked[1]])
    return _lexicon(source, target), _lexicon(target, source)


def _lexicon(words: Array, given: Array) -> Lexicon:
    keys = (given + 1) << 32 | (words + 1)
    numbers, firsts = number(keys)
    totals = np.bincount(given + 1)[given[firsts] + 1]
    probabilities = np.round(np.bincount(numbers) / totals, _DECIMALS)
    unlinked, from_null = np.zeros(words.max() + 1), given[firsts] == _NULL
    unlinked[words[firsts][from_null]] = probabilities[from_null]
    return Lexicon(build_index(keys[firsts]), probabilities, unlinked)


@inline_kernel
def lexical_weight(lexicon: Lexicon, words: Array, given: Array, links: int) -> float:
    """The product of each word's mean probability. Byte k of `links` marks word k's partners."""
    weight = 1.0
    for k in range(len(words)):
        total, partners = 0.0, 0
        for other in range(len(given)):
            if links >> (8 * k + other) & 1:
                key = (given[other] + 1) << 32 | (words[k] + 1)
                total += lexicon.probabilities[find(lexicon.pairs, key)]
                partners += 1
        weight *= total / partners if partners else lexicon.unlinked[words[k]]
    return weight
