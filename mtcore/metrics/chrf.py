"""chrF's statistics from token ids, for tuning. Reported scores come from sacrebleu."""

from collections.abc import Sequence

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.metrics.bleu import bleu_statistics
from mtcore.text.subword_marks import WORD_START
from mtcore.text.tokens import unescape

ORDER = 6


def code_points(texts: Sequence[str]) -> Ragged:
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)
    return Ragged.from_lengths(points.copy(), list(map(len, texts)))


def characters(texts: Sequence[str]) -> Ragged:
    """The code points of each text, but for escapes, spaces and the mark of a word's start."""
    return code_points([unescape(text).replace(WORD_START, "").replace(" ", "") for text in texts])


def spelt(sentences: Ragged, spellings: Ragged) -> Ragged:
    """Sentences of word ids as characters, given those of each word."""
    words = spellings.take(sentences.values)
    return Ragged(words.values, words.offsets[sentences.offsets])


def chrf_statistics(hypotheses: Ragged, sentences: Array, references: Sequence[Ragged]) -> Array:
    """[hypothesis, statistic], in sacrebleu's layout. An n-gram may match in any reference."""
    counts = bleu_statistics(hypotheses, sentences, references, ORDER)
    matched = counts[:, 2 : 2 + ORDER]
    proposed = counts[:, 2 + ORDER :]
    expected = np.maximum(counts[:, 1:2] - np.arange(ORDER, dtype=np.float32), 0)
    return np.dstack([proposed * (expected > 0), expected, matched]).reshape(len(counts), -1)
