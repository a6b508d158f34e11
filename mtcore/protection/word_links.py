"""Link a translation's words to its source's, by the phrase pairs that occur in the two.

A rescored translation has no decoder's links, so all are found in this one way.
"""

from collections.abc import Sequence

import numpy as np

from mtcore.formats.phrase_table import PhraseTable, hash_spans, phrases_among
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import build_index, find_all, hash_rows, mix_arrays
from mtcore.text.tokens import MAX_TOKENS, Sentence
from mtcore.text.vocabulary import encode

Links = list[tuple[int, int]]
"""A source word and a target word, by their places."""

_LONGEST = 3
_PROBABILITIES = [0, 2]  # the table's columns for p(f | e) and p(e | f)
_FAINTEST = 0.003
_NEARNESS = 2.0


def link_words(
    sources: Sequence[Sequence[Sentence]],
    targets: Sequence[Sequence[Sentence]],
    phrases: PhraseTable,
) -> list[Links]:
    """At most one link for each target word. A sentence has the engine's tokens of each word."""
    source, target = map(_hashed_phrases, (sources, targets))
    wanted = build_index(phrases_among(source.values))
    table, _ = phrases.entries(wanted)
    pairs = build_index(mix_arrays(wanted.keys[table.sources], hash_rows(table.targets)))
    strengths = np.append(np.exp(table.scores[:, _PROBABILITIES].mean(axis=1)), 0)
    found = []
    for row, sides in enumerate(zip(sources, targets, strict=True)):
        ours, theirs = source.row(row)[:MAX_TOKENS], target.row(row)[: 2 * MAX_TOKENS]
        keys = mix_arrays(np.repeat(ours.ravel(), theirs.size), np.tile(theirs.ravel(), ours.size))
        votes = strengths[find_all(pairs, keys)].reshape(*ours.shape, *theirs.shape)
        votes[:, 0, :, 0] += ours[:, :1] == theirs[:, 0]
        rows, columns = map(_shares, sides, (len(ours), len(theirs)))
        by_word = np.einsum("wp,pq->wq", rows, votes.reshape(ours.size, theirs.size))
        found.append(_best_links(np.einsum("wq,vq->wv", by_word, columns)))  # with no BLAS threads
    return found


def _hashed_phrases(sentences: Sequence[Sequence[Sentence]]) -> Ragged:
    """For each token, the hash of each short phrase that starts there."""
    corpus, vocabulary = encode(
        [[token for word in words for token in word] for words in sentences]
    )
    hashes = hash_rows(vocabulary.spellings())[corpus.values]
    return corpus.with_values(hash_spans(corpus.with_values(hashes))[:, :_LONGEST])


def _shares(words: Sequence[Sentence], tokens: int) -> Array:
    """[word, phrase]: how much of each of the first tokens' phrases lies in the word."""
    owners = np.repeat(np.arange(len(words)), list(map(len, words)))[:tokens]
    shares = np.zeros((owners.max(initial=-1) + 1, tokens, _LONGEST))
    for length in range(1, _LONGEST + 1):
        starts = np.arange(tokens - length + 1)
        for step in range(length):
            shares[owners[starts + step], starts, length - 1] += 1 / length
    return shares.reshape(len(shares), tokens * _LONGEST)


def _best_links(votes: Array) -> Links:
    """From [source word, target word]. Of a word's several copies, the nearest wins."""
    if not votes.size:
        return []
    rows, columns = (np.linspace(0, 1, size) for size in votes.shape)
    near = votes * np.exp(-_NEARNESS * np.abs(rows[:, None] - columns))
    best = (near / np.sqrt(near.sum(axis=1, keepdims=True) + _FAINTEST)).argmax(axis=0).tolist()
    return sorted(
        (row, column) for column, row in enumerate(best) if votes[row, column] > _FAINTEST
    )
