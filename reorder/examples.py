"""The text that a reorderer reads, and the linked examples that it learns from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.formats.links import check_links, parse_links, read_user_links
from mtcore.formats.treebank import read_tags
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence, check_lengths
from third_party.raw_text import read_tokenized_side


class Text(NamedTuple):
    words: Sequence[Sentence]
    tags: Sequence[Sentence] | None = None

    @property
    def lengths(self) -> Array:
        return np.fromiter(map(len, self.words), np.int64, len(self.words))

    def check_tags(self, name: object = "tags", first_line: int = 1) -> None:
        if self.tags is not None:
            check_lengths(self.tags, name, self.lengths.tolist(), "the text", first_line)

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
    """The words of the named file, with the tags of another, which may be a treebank's UPOS."""
    if tags is None:
        return Text(words)
    rows = read_tags(tags, encoding)
    check_lengths(rows, tags, list(map(len, words)), name)
    return Text(words, rows)


def read_examples(
    source: Path,
    links: Path,
    tags: Path | None = None,
    encoding: str = "utf-8",
    raw_language: str | None = None,
    language: str | None = None,
    one_based: bool = False,
) -> Examples:
    words = read_tokenized_side(source, "source", raw_language, encoding, language)
    linked = parse_links(read_user_links(links, encoding, one_based, words), links)
    check_links(linked, links, source, words)
    return Examples(with_tags(words, source, tags, encoding), linked)
