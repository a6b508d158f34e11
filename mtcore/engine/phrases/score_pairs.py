"""Score counted phrase pairs, and print them as lines of Moses' two tables."""

from typing import NamedTuple

import numpy as np

from mtcore.engine.phrases.extract_pairs import MAX_PHRASE_LENGTH
from mtcore.engine.phrases.lexical_weights import Lexicon, lexical_weight
from mtcore.kernels.arrays import Array, Ragged, Record
from mtcore.kernels.bytetext import (
    BAR,
    LF,
    MINUS,
    NUMBER_BYTES,
    SPACE,
    put_byte,
    put_integer,
    put_number,
    put_words,
)
from mtcore.kernels.jit import inline_kernel, kernel

COUNTS_OF_COUNTS = 11
_ORIENTATION_SMOOTHING = 0.5
_BYTES_BESIDE_WORDS = 9 * NUMBER_BYTES + 4 * MAX_PHRASE_LENGTH**2 + 32


class Side(NamedTuple):
    """One language of the corpus. The lexicon gives its words' probabilities, given the other's."""

    words: Array
    spellings: Ragged
    lexicon: Lexicon


def good_turing(counts_of_counts: Array) -> Array:
    """The factor on each count from 0 to 8, as Moses' `--GoodTuring`. Higher counts stay whole."""
    counts = np.arange(1, 9)
    factors = (counts + 1) / counts * (counts_of_counts[2:10] + 0.1) / (counts_of_counts[1:9] + 0.1)
    return np.maximum.accumulate(np.append(0.01, np.minimum(factors, 1)))


@kernel
def format_tables(
    pairs: Array, source_counts: Array, source: Side, target: Side, discounts: Array, msd: bool
) -> tuple[Array, Array]:
    """The bytes of the phrase table and, with `msd`, of the reordering table."""
    size = 0
    for pair in pairs:
        size += _BYTES_BESIDE_WORDS + _spelt_size(source, pair["source_at"], pair["source_length"])
        size += _spelt_size(target, pair["target_at"], pair["target_length"])
    phrases, reordering = np.empty(size, np.uint8), np.empty(size, np.uint8)
    at = reordering_at = 0
    for k in range(len(pairs)):
        start, at = at, _put_phrases(phrases, at, pairs[k], source, target)
        if msd:
            for position in range(start, at):
                reordering_at = put_byte(reordering, reordering_at, phrases[position])
            reordering_at = _put_orientations(reordering, reordering_at, pairs[k])
        at = _put_scores(phrases, at, pairs[k], source_counts[k], source, target, discounts)
        at = _put_evidence(phrases, at, pairs[k], source_counts[k])
    return phrases[:at], reordering[:reordering_at]


@inline_kernel
def _spelt_size(side: Side, start: int, length: int) -> int:
    size = length
    for word in side.words[start : start + length]:
        size += side.spellings.offsets[word + 1] - side.spellings.offsets[word]
    return size


@inline_kernel
def _put_bars(out: Array, at: int) -> int:
    out[at] = out[at + 1] = out[at + 2] = BAR
    return put_byte(out, at + 3, SPACE)


@inline_kernel
def _put_phrases(out: Array, at: int, pair: Record, source: Side, target: Side) -> int:
    words = source.words[pair["source_at"] :][: pair["source_length"]]
    at = _put_bars(out, put_words(out, at, words, source.spellings))
    words = target.words[pair["target_at"] :][: pair["target_length"]]
    return _put_bars(out, put_words(out, at, words, target.spellings))


@inline_kernel
def _put_scores(
    out: Array,
    at: int,
    pair: Record,
    source_count: int,
    source: Side,
    target: Side,
    discounts: Array,
) -> int:
    f = source.words[pair["source_at"] :][: pair["source_length"]]
    e = target.words[pair["target_at"] :][: pair["target_length"]]
    count = pair["count"] * (discounts[pair["count"]] if pair["count"] < len(discounts) else 1.0)
    for score in (
        count / pair["target_count"],
        lexical_weight(source.lexicon, f, e, pair["inverse_links"]),
        count / source_count,
        lexical_weight(target.lexicon, e, f, pair["links"]),
    ):
        at = put_byte(out, put_number(out, at, score, 6), SPACE)
    return _put_bars(out, at)


@inline_kernel
def _put_evidence(out: Array, at: int, pair: Record, source_count: int) -> int:
    """The links, the counts, and the two empty fields that end a line."""
    for j in range(pair["target_length"]):
        for i in range(pair["source_length"]):
            if pair["links"] >> (8 * j + i) & 1:
                at = put_integer(out, put_byte(out, put_integer(out, at, i), MINUS), j)
                at = put_byte(out, at, SPACE)
    at = _put_bars(out, at)
    at = put_byte(out, put_integer(out, at, pair["target_count"]), SPACE)
    at = put_byte(out, put_integer(out, at, source_count), SPACE)
    at = put_byte(out, put_integer(out, at, pair["count"]), SPACE)
    return put_byte(out, _put_bars(out, _put_bars(out, at)) - 1, LF)


@inline_kernel
def _put_orientations(out: Array, at: int, pair: Record) -> int:
    total = pair["count"] + 3 * _ORIENTATION_SMOOTHING
    for count in pair["orientations"]:
        at = put_byte(out, put_number(out, at, (count + _ORIENTATION_SMOOTHING) / total, 6), SPACE)
    return put_byte(out, at - 1, LF)
