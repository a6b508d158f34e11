"""Read the entries of a phrase or reordering table that some input can use."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mtcore.errors import LopsideError, line_error
from mtcore.io.reading import Block, read_blocks
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.bytetext import BAR, LF, as_array, next_line, next_token, parse_number
from mtcore.kernels.hashing import SEED, Index, find, hash_rows, hash_span, mix, number
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import encode

LOWEST_SCORE = -100.0
"""Moses' floor for a log-probability."""
MAX_SOURCE_WORDS = 20


class Entries(NamedTuple):
    """Table lines. A word is known by the hash of its bytes, and a phrase by that of its words."""

    sources: Array  # the position of each line's source phrase among the wanted ones
    targets: Ragged
    scores: Array  # natural logs
    spellings: dict[int, str]  # of the target words


class PhraseTable(Protocol):
    def entries(self, wanted: Index) -> tuple[Entries, Array]:
        """The entries of some source phrases, and their orientation scores."""


class _Parsed(NamedTuple):
    sources: Array
    lengths: Array
    scores: Array
    words: Array  # for each target word: hash, first byte, end


def read_table(path: Path, wanted: Index, width: int) -> Entries:
    """The lines whose source phrase is wanted. Each must have `width` probabilities."""
    parts: list[_Parsed] = []
    spellings: dict[int, str] = {}
    for block in read_blocks(path):
        part, bad_byte = _parse(as_array(block.data), wanted, width)
        if bad_byte >= 0:
            line = block.line + block.data.count(b"\n", 0, bad_byte)
            problem = f"expected 'source ||| target ||| {width} probabilities'"
            remedy = "Give a table in Moses' text format, and check num-features in moses.ini"
            raise line_error(path, line, f"{problem}. {remedy}.")
        _add_spellings(path, block, part.words, spellings)
        parts.append(part._replace(words=part.words[:, 0].copy()))
    if not parts:
        raise LopsideError(f"{path} is empty. Train the model again.")
    sources, lengths, scores, words = map(np.concatenate, zip(*parts, strict=True))
    return Entries(sources, Ragged.from_lengths(words, lengths), scores, spellings)


def phrases_in(sentences: Sequence[Sentence]) -> Array:
    """The hashes of all the source phrases that the sentences could use."""
    corpus, words = encode(sentences)
    hashes = hash_rows(words.spellings())[corpus.values]
    return phrases_among(hash_spans(corpus.with_values(hashes)))


def phrases_among(span_hashes: Array) -> Array:
    hashes = np.sort(span_hashes[span_hashes != 0])
    return hashes[np.diff(hashes, prepend=0) != 0]


@kernel
def hash_spans(sentences: Ragged) -> Array:
    """[token, length - 1]: the hash of the phrase that starts there, or 0 past the sentence."""
    hashes = np.zeros((len(sentences.values), MAX_SOURCE_WORDS), np.int64)
    for sentence in range(len(sentences.offsets) - 1):
        end = sentences.offsets[sentence + 1]
        for start in range(sentences.offsets[sentence], end):
            phrase = SEED
            for token in range(start, min(start + MAX_SOURCE_WORDS, end)):
                phrase = hashes[start, token - start] = mix(phrase, sentences.values[token])
    return hashes


@kernel
def source_phrases(text: Array) -> tuple[Array, Array]:
    """The hash of each line's source phrase, and where each line starts and the last one ends."""
    count = (text == LF).sum()
    hashes = np.empty(count, np.int64)
    starts = np.zeros(count + 1, np.int64)
    for line in range(count):
        hashes[line], _ = _parse_source(text, starts[line])
        starts[line + 1] = next_line(text, starts[line])
    return hashes, starts


def _add_spellings(path: Path, block: Block, words: Array, spellings: dict[int, str]) -> None:
    _, firsts = number(words[:, 0].copy())
    for key, start, end in words[firsts].tolist():
        if key not in spellings:
            try:
                spellings[key] = block.data[start:end].decode()
            except UnicodeDecodeError:
                line = block.line + block.data.count(b"\n", 0, start)
                raise line_error(path, line, "not UTF-8. Convert the table with iconv.") from None


@kernel
def _parse(text: Array, wanted: Index, width: int) -> tuple[_Parsed, int]:
    """The wanted lines, and the start of the first bad line or -1."""
    capacity = len(text) // 8 + 1
    sources = np.empty(capacity, np.int32)
    lengths = np.empty(capacity, np.int32)
    scores = np.empty((capacity, width), np.float32)
    words = np.empty((len(text) // 2, 3), np.int64)
    count = word_count = start = 0
    while start < len(text):
        phrase, position = _parse_source(text, start)
        sources[count] = find(wanted, phrase)
        if position >= 0 and sources[count] >= 0:
            lengths[count], position = _parse_target(text, position, words[word_count:])
            position = _parse_scores(text, position, scores[count])
            word_count += lengths[count]
            count += 1
        if position < 0:
            break
        start = next_line(text, position)
    sources = sources[:count].copy()
    lengths = lengths[:count].copy()
    scores = scores[:count].copy()
    return _Parsed(sources, lengths, scores, words[:word_count]), start if start < len(text) else -1


@inline_kernel
def _is_bars(text: Array, start: int, end: int) -> bool:
    return end - start == 3 and text[start] == text[start + 1] == text[start + 2] == BAR


@inline_kernel
def _parse_source(text: Array, position: int) -> tuple[int, int]:
    """The phrase's hash, and the position after its field or -1. A blank line is no phrase."""
    phrase = SEED
    while True:
        start, position = next_token(text, position)
        if _is_bars(text, start, position) or (start == position and phrase == SEED):
            return phrase, position
        if start == position:
            return phrase, -1
        phrase = mix(phrase, hash_span(text, start, position))


@inline_kernel
def _parse_target(text: Array, position: int, words: Array) -> tuple[int, int]:
    count = 0
    while True:
        start, position = next_token(text, position)
        if start == position or _is_bars(text, start, position):
            return count, position
        words[count, 0] = hash_span(text, start, position)
        words[count, 1] = start
        words[count, 2] = position
        count += 1


@inline_kernel
def _parse_scores(text: Array, position: int, scores: Array) -> int:
    for k in range(len(scores)):
        start, position = next_token(text, position)
        probability = parse_number(text, start, position)
        if not probability >= 0:
            return -1
        scores[k] = max(math.log(probability), LOWEST_SCORE) if probability else LOWEST_SCORE
    start, position = next_token(text, position)
    return position if start == position or _is_bars(text, start, position) else -1
