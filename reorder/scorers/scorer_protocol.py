"""The protocol that every pair scorer follows, and what scorers learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from mtcore.formats.links import check_links, read_links
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History, ModelFile
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence, check_lengths, read_sentences, split_lines
from reorder.lop.problem import Calibration, PairScores, Problems
from reorder.quality import order_quality
from third_party.extras import require_extra
from third_party.moses_tokenizer import splitter


class Text(NamedTuple):
    words: Sequence[Sentence]
    tags: Sequence[Sentence] | None = None

    @property
    def lengths(self) -> Array:
        return np.fromiter(map(len, self.words), np.int64, len(self.words))

    def take(self, rows: Sequence[int] | Array) -> "Text":
        tags = None if self.tags is None else [self.tags[row] for row in rows]
        return Text([self.words[row] for row in rows], tags)


class Examples(NamedTuple):
    text: Text
    links: Ragged

    def take(self, rows: Array) -> "Examples":
        return Examples(self.text.take(rows), self.links.take(rows))


@dataclass(frozen=True)
class Training:
    """How to train a reorderer. What is None is left to the scorer."""

    scorer: str = "linear"
    passes: int | None = None
    rule: str = "paper"
    """The German′ that the `paper` scorer learns."""
    tagger: str | None = None
    """A spaCy pipeline, for text that comes without tags."""
    encoder: str = "FacebookAI/xlm-roberta-base"
    encoder_layers: int | None = None
    seed: int = 1
    mixed_shards: int = 1
    """Parts of the corpus that `linear` learns from at once, mixing their weights."""

    def check(self) -> None:
        """Fail now if a library is missing, and not after the corpus has been aligned."""
        if self.tagger:
            require_extra("spacy", "spacy")
        if self.scorer == "encoder":
            require_extra("transformers", "encoder")


class PairScorer(Protocol):
    @classmethod
    def train(
        cls, train: Examples, dev: Examples, training: Training, checkpoint: Checkpoint
    ) -> tuple[Self, History]: ...

    @classmethod
    def load(cls, file: ModelFile) -> Self: ...

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and arrays from which `load` makes the same scorer."""

    def score(self, text: Text) -> PairScores:
        """Scores for sentences of at most `MAX_TOKENS` words."""


def review(scorer: PairScorer, dev: Examples) -> dict[str, float]:
    """The quality of a scorer that is not yet calibrated."""
    orders = Problems.of(scorer.score(dev.text), Calibration()).solve(steps=1)
    return order_quality(orders, dev.links)._asdict()


def with_tags(
    words: list[Sentence], name: object, tags: Path | None, encoding: str = "utf-8"
) -> Text:
    """The words of the named file, with the tags of another."""
    if tags is None:
        return Text(words)
    rows = read_sentences(tags, encoding)
    check_lengths(rows, tags, list(map(len, words)), name)
    return Text(words, rows)


def read_examples(
    source: Path,
    links: Path,
    tags: Path | None = None,
    encoding: str = "utf-8",
    raw_language: str | None = None,
) -> Examples:
    words = split_lines(read_lines(source, encoding), splitter(raw_language))
    linked = read_links(links)
    check_links(linked, links, source, words)
    return Examples(with_tags(words, source, tags, encoding), linked)
