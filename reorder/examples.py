"""The text that a reorderer reads, and the linked examples that it learns from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.errors import match_lengths
from mtcore.formats.treebank import read_tags
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence, api_lines, check_lengths, split_api_lines, split_words
from third_party.corpus_split import Split
from third_party.preparation import Preparation


class Text(NamedTuple):
    words: Sequence[Sentence]
    tags: Sequence[Sentence] | None = None

    @classmethod
    def of_lines(
        cls, lines: Sequence[str], tags: Sequence[str] | None, preparation: Preparation
    ) -> "Text":
        """The user's own tokens of a Python caller's lines, with any lines of tags."""
        if tags is None:
            return cls(split_api_lines(lines, preparation.tokens))
        return cls.of_tagged(api_lines(lines), split_api_lines(tags, split_words), preparation)

    @classmethod
    def of_tagged(
        cls,
        lines: list[str],
        tags: list[Sentence],
        preparation: Preparation,
        names: tuple[object, object] = ("the text", "tags"),
    ) -> "Text":
        """The tokens that the tags count. An error has the `names` of the two files."""
        match_lengths((names[0], list(lines)), (names[1], tags))
        tags += [[] for _ in lines[len(tags) :]]
        return cls(list(map(preparation.labelled_tokens, lines, map(len, tags))), tags)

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


def linked_examples(split: Split, words: list[Sentence]) -> Examples:
    """The examples of a split that has links, given the words of its source."""
    return Examples(Text(words, split.checked_tags(words)), split.checked_links(words))
