"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), as `lmplz` does it.

An n-gram shares its last word but one with its suffixes, its extensions to the left, and all others
with its context. Parts split by that word can therefore be counted and smoothed one at a time.
"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mtcore.engine.ngram.automaton import BEGIN, END, SPECIAL_WORDS, UNKNOWN, Ngrams
from mtcore.errors import LopsideError, log
from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import number
from mtcore.progress import progress
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary
from mtcore.variants import Job

_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])
_WORKING_BYTES_PER_TOKEN = 400

_NGRAM = np.dtype(
    [
        ("end", "i8"),  # the position of its last word, where it first occurs
        ("count", "i4"),
        ("context", "i4"),  # the number of all its words but the last, within the part
        ("suffix", "i4"),  # the row of all but the first, in the order below
        ("score", "f4"),
        ("is_pruned", "?"),
    ]
)


def estimate(sentences: Sequence[Sentence], order: int = 5) -> tuple[Vocabulary, list[Ngrams]]:
    """A model's vocabulary and n-grams, in memory."""
    with tempfile.TemporaryDirectory() as scratch:
        model = KneserNey(sentences, order, Job(Path(scratch)))
        return model.vocabulary, [Ngrams.join(model.ngrams(n)) for n in range(1, order + 1)]


class KneserNey:
    """A model whose n-grams wait in the job's folder. A literal `<s>` or `</s>` is unknown.

    From the order `pruned_from` up, an n-gram that occurs once leaves its share to the back-off.
    """

    def __init__(
        self, sentences: Sequence[Sentence], order: int, job: Job, pruned_from: int | None = None
    ) -> None:
        if not any(sentences):
            raise LopsideError(
                "There is no text to estimate a language model from. Check the corpus."
            )
        self.vocabulary = Vocabulary.of(sentences, SPECIAL_WORDS)
        self._text = _running_text(sentences, self.vocabulary)
        self._folder = job.folder
        self._parts = math.ceil(len(self._text) * _WORKING_BYTES_PER_TOKEN / (job.memory_mb << 20))
        self._orders = range(2, order + 1)
        self.sizes = [len(self.vocabulary), *[0] * len(self._orders)]
        words, counts_of_counts = self._count(pruned_from or order + 1)
        discounts = [_discounts(seen[1:5], n) for n, seen in enumerate(counts_of_counts, 1)]
        uniform = np.array(1 / (len(words) - 1))  # over all words but <s>
        taken = discounts[0][np.minimum(words, 3)]
        self._unigrams, _ = _interpolate(words, np.zeros_like(words), taken, uniform)
        # A unigram's back-off weight is kept by its word, and a longer one's by its end.
        sizes = [len(words), *[len(self._text)] * (order - 1)]
        self._backoffs = [np.zeros(size, np.float32) for size in sizes]
        for part in progress(range(self._parts), "Smoothing n-grams", self._parts):
            self._smooth(part, discounts)

    def ngrams(self, order: int) -> Iterator[Ngrams]:
        """Those of one order, a part at a time."""
        if order == 1:
            scores = np.log10(self._unigrams).astype(np.float32)
            scores[BEGIN] = 0
            yield Ngrams(np.arange(len(scores), dtype=np.int32)[:, None], scores, self._backoffs[0])
            return
        for part in range(self._parts):
            rows = np.load(self._file(part, order))
            rows = rows[~rows["is_pruned"]]
            words = self._text[rows["end"][:, None] + np.arange(1 - order, 1)]
            yield Ngrams(words, rows["score"].copy(), self._backoffs[order - 1][rows["end"]])

    def _file(self, part: int, order: int) -> Path:
        return self._folder / f"{order}-grams.{part}.npy"

    def _count(self, pruned_from: int) -> tuple[Array, Array]:
        """Each word's count, and how many n-grams of each order have each count up to 5."""
        text = self._text
        size = len(self.vocabulary)
        words = np.zeros(size, int) if self._orders else np.bincount(text, minlength=size)
        counts_of_counts = np.zeros((len(self._orders) + 1, 6), int)
        for part in progress(range(self._parts), "Counting n-grams", self._parts):
            ends = np.flatnonzero((text[:-1] % self._parts == part) & (text[1:] != BEGIN)) + 1
            for order, rows in enumerate(_count_ngrams(text, ends, self._orders), 2):
                rows["is_pruned"] &= order >= pruned_from
                self.sizes[order - 1] += int((~rows["is_pruned"]).sum())
                np.save(self._file(part, order), rows)
                counts_of_counts[order - 1] += _counts_of(rows["count"])
                if order == 2:
                    words += np.bincount(rows["suffix"], minlength=size)
        words[BEGIN] = 0
        counts_of_counts[0] = _counts_of(words)
        return words, counts_of_counts

    def _smooth(self, part: int, discounts: list[Array]) -> None:
        lower = self._unigrams
        for order in self._orders:
            rows = np.load(self._file(part, order))
            counts = rows["count"]
            taken = np.where(rows["is_pruned"], counts, discounts[order - 1][np.minimum(counts, 3)])
            lower, backoffs = _interpolate(counts, rows["context"], taken, lower[rows["suffix"]])
            rows["score"] = np.log10(lower)
            contexts = rows["end"] - 1
            self._backoffs[order - 2][self._text[contexts] if order == 2 else contexts] = np.log10(
                backoffs
            )
            np.save(self._file(part, order), rows)


def _running_text(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Array:
    """Word ids, with `<s>` and `</s>` around each sentence."""
    corpus = vocabulary.encode(sentences)
    words = np.where(corpus.values <= END, UNKNOWN, corpus.values)
    edges = np.column_stack([corpus.offsets[:-1], corpus.offsets[1:]]).ravel()
    return np.insert(words, edges, np.tile([BEGIN, END], corpus.size))


def _count_ngrams(text: Array, ends: Array, orders: range) -> list[Array]:
    """For each order, the distinct `_NGRAM`s that end at these positions.

    Below the top order, count the words seen before an n-gram, unless it starts a sentence.
    """
    levels: list[Array] = []
    ngrams = text[ends]
    contexts = np.zeros(len(ends), np.int32)
    for order in orders:
        first_words = text[ends - order + 1]
        suffixes = ngrams
        ngrams, firsts = number(suffixes.astype(np.int64) << 32 | first_words)
        contexts, _ = number(contexts.astype(np.int64) << 32 | first_words)
        rows = np.zeros(len(firsts), _NGRAM)
        rows["end"] = ends[firsts]
        rows["count"] = np.bincount(ngrams)
        rows["is_pruned"] = rows["count"] == 1
        rows["context"] = contexts[firsts]
        rows["suffix"] = suffixes[firsts]
        if levels:
            words_before = np.bincount(rows["suffix"], minlength=len(levels[-1]))
            levels[-1]["count"] = np.where(words_before, words_before, levels[-1]["count"])
        levels.append(rows)
        ends, ngrams, contexts = (x[first_words != BEGIN] for x in (ends, ngrams, contexts))
    return levels


def _counts_of(counts: Array) -> Array:
    return np.bincount(np.minimum(counts, 5), minlength=6)


def _interpolate(counts: Array, contexts: Array, taken: Array, lower: Array) -> tuple[Array, Array]:
    """Each n-gram's probability, given its suffix's, and the back-off weight of its context."""
    totals = np.bincount(contexts, counts)[contexts]
    backoffs = np.bincount(contexts, taken)[contexts] / totals
    return (counts - taken) / totals + backoffs * lower, backoffs


def _discounts(seen: Array, order: int) -> Array:
    """The discounts of counts 0, 1, 2 and 3+, from how many n-grams were seen 1 to 4 times."""
    if seen[:3].all():
        times = np.arange(1, 4)
        discounts = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:3]
        if (discounts > 0).all():
            return np.append(0, discounts)
    log.warning("Too little text for Kneser-Ney discounts of %d-grams: using 0.5, 1, 1.5", order)
    return _FALLBACK_DISCOUNTS
