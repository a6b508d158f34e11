"""Weigh the sentences of a mixed corpus by how much of their kind a dev set has.

The corpus is clustered by a mixture of unigram models, and dev only gives each cluster's share
(after Sennrich et al. 2013). So few numbers cannot learn dev by heart.
"""

from collections.abc import Sequence

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import kernel
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import encode

_CLUSTERS = 12
_ROUNDS = 20
_SMOOTHING = 0.1
"""The share of each cluster's model that is the whole corpus' own."""
_NEUTRAL_SENTENCES = 5
"""Of each cluster, added to dev's, so that a small dev set moves little."""


def relevance(sentences: Sequence[Sentence], dev: Sequence[Sentence]) -> Array:
    """For each sentence, how many times commoner its kind is in dev than among these."""
    ids, vocabulary = encode([*sentences, *dev])
    own, wanted = ids.take(np.arange(len(sentences))), ids.take(np.arange(len(sentences), ids.size))
    members = np.random.default_rng(0).dirichlet(np.ones(_CLUSTERS), own.size)
    for _ in range(_ROUNDS):
        counts = _counts(own, members, len(vocabulary)) + 1e-3
        overall = counts.sum(axis=1, keepdims=True) / counts.sum()
        logs = np.log((1 - _SMOOTHING) * counts / counts.sum(axis=0) + _SMOOTHING * overall)
        members = _memberships(own, logs)
    shares = members.mean(axis=0) + 1e-9
    in_dev = _memberships(wanted, logs).sum(axis=0) + _NEUTRAL_SENTENCES * _CLUSTERS * shares
    return members @ (in_dev / in_dev.sum() / shares)


def resampled(weights: Array, lengths: Array, random: np.random.Generator) -> Array:
    """Row numbers, each about as often as its weight asks, with as many tokens as all the rows."""
    expected = weights * lengths.sum() / (weights @ lengths)
    ends = np.floor(np.append(0, expected.cumsum()) + random.random())
    return np.repeat(np.arange(len(weights)), np.diff(ends).astype(int))


@kernel
def _counts(sentences: Ragged, members: Array, words: int) -> Array:
    """[word, cluster]."""
    counts = np.zeros((words, members.shape[1]))
    for row in range(len(members)):
        for word in sentences.values[sentences.offsets[row] : sentences.offsets[row + 1]]:
            for cluster in range(members.shape[1]):
                counts[word, cluster] += members[row, cluster]
    return counts


@kernel
def _memberships(sentences: Ragged, logs: Array) -> Array:
    """[sentence, cluster]: the posterior, from each word's log probability in each cluster."""
    members = np.zeros((len(sentences.offsets) - 1, logs.shape[1]))
    for row in range(len(members)):
        for word in sentences.values[sentences.offsets[row] : sentences.offsets[row + 1]]:
            for cluster in range(logs.shape[1]):
                members[row, cluster] += logs[word, cluster]
        odds = np.exp(members[row] - members[row].max())
        members[row] = odds / odds.sum()
    return members
