"""ARPA files, as KenLM, SRILM and IRSTLM write them."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mtcore.engine.ngram.automaton import SPECIAL_WORDS, NgramModel, Ngrams
from mtcore.errors import LopsideError, line_error
from mtcore.io.reading import Block, read_blocks
from mtcore.io.writing import open_output
from mtcore.kernels import bytetext
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.bytetext import LF, TAB, as_array, next_token, put_byte, put_number, put_words
from mtcore.kernels.hashing import Index, build_index, find, find_all, hash_rows, hash_span
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.kernels.threads import slices
from mtcore.text.vocabulary import Vocabulary

KENLM_MAGIC = b"mmap lm "
_HEADING = re.compile(rb"^\\(data\\|end\\|[0-9]{1,2}-grams:)[ \t\r]*\n", re.MULTILINE)
_COUNT = re.compile(rb"ngram\s+([0-9]{1,2})\s*=\s*([0-9]{1,12})")
_MISSING_WORD_SCORE = -100.0
_MINUS_INF = tuple(b"-inf")
_REMEDY = "Copy or estimate the model again."


def write_arpa(path: Path, vocabulary: Vocabulary, orders: list[Ngrams]) -> None:
    sizes = [len(ngrams.words) for ngrams in orders]
    stream_arpa(path, vocabulary, sizes, ([ngrams] for ngrams in orders))


def stream_arpa(
    path: Path, vocabulary: Vocabulary, sizes: list[int], orders: Iterable[Iterable[Ngrams]]
) -> None:
    """Write a model whose n-grams of each order come in parts."""
    spellings = vocabulary.spellings()
    with open_output(path) as out:
        out.write(b"\\data\\\n")
        for order, size in enumerate(sizes, 1):
            out.write(b"ngram %d=%d\n" % (order, size))
        for order, parts in enumerate(orders, 1):
            out.write(b"\n\\%d-grams:\n" % order)
            for ngrams in parts:
                for rows in slices(len(ngrams.words), 1 << 16):
                    piece = Ngrams(*(column[rows] for column in ngrams))
                    out.write(_format(piece, spellings, order < len(sizes)).data)
        out.write(b"\n\\end\\\n")


def load_arpa(path: Path) -> NgramModel:
    return NgramModel.build(*read_arpa(path))


def read_arpa(path: Path) -> tuple[Vocabulary, list[Ngrams]]:
    """The vocabulary and n-grams, with any special word or prefix that the file omits added."""
    declared, sections = _read_sections(path)
    vocabulary = _vocabulary(path, sections[1])
    index = build_index(hash_rows(vocabulary.spellings()))
    orders = []
    for order, count in enumerate(declared, 1):
        parts = [_parse_block(path, block, order, index) for block in sections.pop(order)]
        orders.append(Ngrams.join(parts))
        if (found := len(orders[-1].words)) != count:
            raise LopsideError(f"{path} declares {count} {order}-grams but has {found}. {_REMEDY}")
    absent = np.setdiff1d(np.arange(len(vocabulary), dtype=np.int32), orders[0].words)
    orders[0] = _with_extra(orders[0], absent[:, None], _MISSING_WORD_SCORE)
    for order in range(len(orders) - 1, 1, -1):
        prefixes = _missing_prefixes(orders[order], orders[order - 1])
        orders[order - 1] = _with_extra(orders[order - 1], prefixes, math.nan)
    return vocabulary, orders


def _read_sections(path: Path) -> tuple[list[int], dict[int, list[Block]]]:
    """The declared number of n-grams, and the lines, of each order."""
    declared: dict[int, int] = {}
    sections: dict[int, list[Block]] = {}
    for heading, block in _headed_blocks(path):
        if heading == b"data\\":
            declared |= {int(order): int(count) for order, count in _COUNT.findall(block.data)}
        elif heading.endswith(b"grams:"):
            sections.setdefault(int(heading.split(b"-")[0]), []).append(block)
        elif heading == b"end\\":
            orders = list(range(1, len(declared) + 1))
            if orders and sorted(sections) == sorted(declared) == orders:
                return [declared[order] for order in orders], sections
    problem = "is cut short or lacks a section" if declared else "is not an ARPA language model"
    raise LopsideError(f"{path} {problem}. Give a whole ARPA file, from \\data\\ to \\end\\.")


def _headed_blocks(path: Path) -> Iterator[tuple[bytes, Block]]:
    heading = b""
    for data, line in read_blocks(path):
        if line == 1 and data.startswith(KENLM_MAGIC):
            raise LopsideError(f"{path} is a KenLM binary. Give the ARPA file it was built from.")
        start = 0
        for match in _HEADING.finditer(data) if b"\\" in data else ():
            yield heading, Block(data[start : match.start()], line)
            heading = match[1]
            line = line + data.count(b"\n", start, match.end())
            start = match.end()
        yield heading, Block(data[start:], line)


def _vocabulary(path: Path, unigrams: list[Block]) -> Vocabulary:
    words = dict.fromkeys(SPECIAL_WORDS)
    for block in unigrams:
        for number, line in enumerate(block.data.split(b"\n"), block.line):
            try:
                words |= dict.fromkeys(re.findall(r"[^ \t\r]+", line.decode())[1:2])
            except UnicodeDecodeError:
                raise line_error(path, number, "not UTF-8. Convert it with iconv.") from None
    return Vocabulary(words, unknown=0)


def _parse_block(path: Path, block: Block, order: int, index: Index) -> Ngrams:
    lines = block.data.count(b"\n")
    scores, backoffs = np.zeros((2, lines), np.float32)
    ngrams = Ngrams(np.empty((lines, order), np.int32), scores, backoffs)
    count, bad_line = _parse(as_array(block.data), index, ngrams)
    if bad_line >= 0:
        problem = f"expected a score, {order} of the 1-grams' words, and at most a back-off weight"
        raise line_error(path, block.line + bad_line, f"{problem}. {_REMEDY}")
    return Ngrams(*(column[:count] for column in ngrams))


def _with_extra(ngrams: Ngrams, words: Array, score: float) -> Ngrams:
    scores = np.full(len(words), score, np.float32)
    return Ngrams.join([ngrams, Ngrams(words, scores, np.zeros_like(scores))])


def _missing_prefixes(ngrams: Ngrams, lower: Ngrams) -> Array:
    """The prefixes of n-grams that the model does not list.

    Pruning can leave an n-gram without its prefix, which the automaton needs as a state.
    """

    def hashes(words: Array) -> Array:
        return hash_rows(Ragged(words.ravel(), np.arange(len(words) + 1) * words.shape[1]))

    prefixes = ngrams.words[:, :-1]
    is_missing = find_all(build_index(hashes(lower.words)), hashes(prefixes)) < 0
    return np.unique(prefixes[is_missing], axis=0)


@inline_kernel
def _parse_score(text: Array, at: int, end: int) -> float:
    if end - at == 4 and (text[at], text[at + 1], text[at + 2], text[at + 3]) == _MINUS_INF:
        return _MISSING_WORD_SCORE
    return bytetext.parse_number(text, at, end)


@kernel
def _parse(text: Array, index: Index, out: Ngrams) -> tuple[int, int]:
    """Fill `out`. Returns the number of n-grams, and the first bad line or -1."""
    count = position = 0
    for line in range(len(out.words)):
        start, end = next_token(text, position)
        if start < end:
            out.scores[count] = _parse_score(text, start, end)
            for k in range(out.words.shape[1]):
                start, end = next_token(text, end)
                out.words[count, k] = find(index, hash_span(text, start, end))
                if out.words[count, k] < 0:
                    return count, line
            start, end = next_token(text, end)
            out.backoffs[count] = _parse_score(text, start, end) if start < end else 0.0
            start, end = next_token(text, end)
            if start < end or not math.isfinite(out.scores[count] + out.backoffs[count]):
                return count, line
            count += 1
        position = end + 1
    return count, -1


@kernel
def _format(ngrams: Ngrams, spellings: Ragged, with_backoff: bool) -> Array:
    size = 2 * bytetext.NUMBER_BYTES * len(ngrams.words)
    for word in ngrams.words.ravel():
        size += spellings.offsets[word + 1] - spellings.offsets[word] + 1
    out = np.empty(size, np.uint8)
    position = 0
    for row in range(len(ngrams.words)):
        position = put_byte(out, put_number(out, position, ngrams.scores[row], 7), TAB)
        position = put_words(out, position, ngrams.words[row], spellings) - 1
        if with_backoff:
            position = put_number(out, put_byte(out, position, TAB), ngrams.backoffs[row], 7)
        position = put_byte(out, position, LF)
    return out[:position]
