"""Score counted phrase pairs, lexical weights included, and print them as Moses' two tables."""

from typing import NamedTuple

import numpy as np

from mtcore.engine.phrases.binary_table import ORIENTATION_SCORES, TRANSLATION_SCORES
from mtcore.engine.phrases.extract_pairs import MAX_PHRASE_LENGTH, AlignedCorpus
from mtcore.kernels import bytetext
from mtcore.kernels.arrays import Array, Ragged, Record
from mtcore.kernels.bytetext import (
    BAR,
    LF,
    MINUS,
    SPACE,
    ZERO,
    put_byte,
    put_bytes,
    put_integer,
    put_number,
    put_words,
)
from mtcore.kernels.hashing import SEED, Index, build_index, find, mix, number
from mtcore.kernels.jit import inline_kernel

COUNTS_OF_COUNTS = 11
_ORIENTATION_SMOOTHING = 0.5
_BYTES_BESIDE_WORDS = 9 * bytetext.NUMBER_BYTES + 4 * MAX_PHRASE_LENGTH**2 + 32
_NULL = -1
_DECIMALS = 7  # Moses passes these probabilities through a text file
_PRINTED = np.dtype([("score", "f8"), ("length", "i8"), ("text", "u1", bytetext.NUMBER_BYTES)])
_PRINTED_KEPT = 1 << 12


class Lexicon(NamedTuple):
    """Word translation probabilities p(word | condition), in one direction."""

    pairs: Index
    probabilities: Array
    unlinked: Array  # p(word | the null word)


def count_lexicons(corpus: AlignedCorpus) -> tuple[Lexicon, Lexicon]:
    """p(source | target) and p(target | source)."""
    rows = corpus.links.row_numbers()
    linked = []
    unlinked = []
    for column, side in enumerate((corpus.source, corpus.target)):
        tokens = side.offsets[rows] + corpus.links.values[:, column]
        linked.append(side.values[tokens])
        unlinked.append(np.delete(side.values, tokens))
    nulls = [np.full(len(words), _NULL) for words in unlinked]
    source = np.concatenate([linked[0], unlinked[0], nulls[1]])
    target = np.concatenate([linked[1], nulls[0], unlinked[1]])
    return _lexicon(source, target), _lexicon(target, source)


def _lexicon(words: Array, conditions: Array) -> Lexicon:
    keys = (conditions + 1) << 32 | (words + 1)
    numbers, firsts = number(keys)
    totals = np.bincount(conditions + 1)[conditions[firsts] + 1]
    probabilities = np.round(np.bincount(numbers) / totals, _DECIMALS)
    unlinked = np.zeros(words.max() + 1)
    from_null = conditions[firsts] == _NULL
    unlinked[words[firsts][from_null]] = probabilities[from_null]
    return Lexicon(build_index(keys[firsts]), probabilities, unlinked)


@inline_kernel
def lexical_weight(lexicon: Lexicon, words: Array, conditions: Array, links: int) -> float:
    """The product of each word's mean probability. Byte k of `links` marks word k's partners."""
    weight = 1.0
    for k in range(len(words)):
        total = 0.0
        partners = 0
        for other in range(len(conditions)):
            if links >> (8 * k + other) & 1:
                key = (conditions[other] + 1) << 32 | (words[k] + 1)
                total += lexicon.probabilities[find(lexicon.pairs, key)]
                partners += 1
        weight *= total / partners if partners else lexicon.unlinked[words[k]]
    return weight


class Side(NamedTuple):
    """One language of the corpus. The lexicon gives its words' probabilities, given the other's."""

    words: Array
    spellings: Ragged
    lexicon: Lexicon


def good_turing(counts_of_counts: Array) -> Array:
    """Discount factors for counts 0 to 8, as Moses' `--GoodTuring`. Higher counts have none."""
    counts = np.arange(1, 9)
    factors = (counts + 1) / counts * (counts_of_counts[2:10] + 0.1) / (counts_of_counts[1:9] + 0.1)
    return np.maximum.accumulate(np.append(0.01, np.minimum(factors, 1)))


def probabilities_of(
    pairs: Array, source_counts: Array, source: Side, target: Side, discounts: Array
) -> Array:
    """[pair, score]: the columns of the phrase table, and then those of the reordering table."""
    scores = np.empty((len(pairs), TRANSLATION_SCORES + ORIENTATION_SCORES))
    counts = pairs["count"]
    discounted = counts * np.append(discounts, 1)[np.minimum(counts, len(discounts))]
    scores[:, 0] = discounted / pairs["target_count"]
    scores[:, 2] = discounted / source_counts
    _weigh_words(pairs, source, target, scores)
    totals = counts[:, None] + 3 * _ORIENTATION_SMOOTHING
    scores[:, TRANSLATION_SCORES:] = (pairs["orientations"] + _ORIENTATION_SMOOTHING) / totals
    return scores


@inline_kernel
def _weigh_words(pairs: Array, source: Side, target: Side, scores: Array) -> None:
    for k in range(len(pairs)):
        pair = pairs[k]
        f = source.words[pair["source_at"] :][: pair["source_length"]]
        e = target.words[pair["target_at"] :][: pair["target_length"]]
        scores[k, 1] = lexical_weight(source.lexicon, f, e, pair["inverse_links"])
        scores[k, 3] = lexical_weight(target.lexicon, e, f, pair["links"])


def format_tables(
    pairs: Array, source_counts: Array, scores: Array, source: Side, target: Side, msd: bool
) -> tuple[Array, Array]:
    """The bytes of the phrase table and, with `msd`, of the reordering table."""
    size = _BYTES_BESIDE_WORDS * len(pairs)
    size += _text_size(source, pairs["source_at"], pairs["source_length"])
    size += _text_size(target, pairs["target_at"], pairs["target_length"])
    phrases = np.empty(size, np.uint8)
    reordering = np.empty(size * msd, np.uint8)
    printed = np.zeros(_PRINTED_KEPT, _PRINTED)
    ends = _put_lines(phrases, reordering, pairs, source_counts, scores, (source, target), printed)
    return phrases[: ends[0]], reordering[: ends[1]]


@inline_kernel
def _put_lines(
    phrases: Array,
    reordering: Array,
    pairs: Array,
    source_counts: Array,
    scores: Array,
    sides: tuple[Side, Side],
    printed: Array,
) -> tuple[int, int]:
    at = reordering_at = 0
    for k in range(len(pairs)):
        start = at
        at = _put_phrases(phrases, at, pairs[k], sides[0], sides[1])
        translation = scores[k, :TRANSLATION_SCORES]
        orientation = scores[k, TRANSLATION_SCORES:]
        if len(reordering):
            reordering_at = put_bytes(reordering, reordering_at, phrases, start, at)
            reordering_at = _put_scores(reordering, reordering_at, orientation, printed)
            reordering[reordering_at - 1] = LF
        at = _put_bars(phrases, _put_scores(phrases, at, translation, printed))
        at = _put_links_and_counts(phrases, at, pairs[k], source_counts[k])
    return at, reordering_at


@inline_kernel
def _text_size(side: Side, starts: Array, lengths: Array) -> int:
    size = 0
    for k in range(len(starts)):
        for word in side.words[starts[k] : starts[k] + lengths[k]]:
            size += side.spellings.offsets[word + 1] - side.spellings.offsets[word] + 1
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
def _put_scores(out: Array, at: int, scores: Array, printed: Array) -> int:
    """Write a pair's scores as text.

    Most scores are ratios of small counts, so their text is kept and copied.
    """
    for score in scores:
        known = printed[mix(SEED, int(np.float64(score).view(np.int64))) & _PRINTED_KEPT - 1]
        text = known["text"]
        if known["score"] != score or not known["length"]:
            known["score"] = score
            known["length"] = put_number(text, 0, score, 6)
        at = put_byte(out, put_bytes(out, at, text, 0, known["length"]), SPACE)
    return at


@inline_kernel
def _put_links_and_counts(out: Array, at: int, pair: Record, f_count: int) -> int:
    """The links, the counts, and the two empty fields that end a line."""
    for j in range(pair["target_length"]):
        for i in range(pair["source_length"]):  # with no branch, which would be mispredicted
            out[at] = ZERO + i
            out[at + 1] = MINUS
            out[at + 2] = ZERO + j
            out[at + 3] = SPACE
            at += 4 * (pair["links"] >> (8 * j + i) & 1)
    at = _put_bars(out, at)
    at = put_byte(out, put_integer(out, at, pair["target_count"]), SPACE)
    at = put_byte(out, put_integer(out, at, f_count), SPACE)
    at = put_byte(out, put_integer(out, at, pair["count"]), SPACE)
    return put_byte(out, _put_bars(out, _put_bars(out, at)) - 1, LF)
