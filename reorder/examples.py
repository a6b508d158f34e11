"""The text that a reorderer reads, and the linked examples that it learns from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.formats.links import check_links, read_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence, check_lengths, read_sentences, split_lines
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
    unlabelled: Sequence[Sentence] = ()  # more text, to learn word classes from

    def take(self, rows: Array) -> "Examples":
        return self._replace(text=self.text.take(rows), links=self.links.take(rows))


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
