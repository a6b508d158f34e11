"""Translate a user's lines with an exported system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

from lopside.system.manifest import Manifest
from lopside.system.steps import Steps
from mtcore.formats.bitext import lines_to_translate
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.kernels.threads import batched, thread_map
from mtcore.protection.glossary import Glossary, Terms
from mtcore.protection.text_rules import TextRules
from mtcore.protection.word_links import Links
from mtcore.text.tokens import Sentence, api_lines, split_api_lines, split_tokens, split_words
from reorder.examples import Text
from third_party.finishing import Finisher
from third_party.segmenting import Passage, Segmenter

_FEWEST_FOR_A_THREAD = 20


class Translation(NamedTuple):
    """A line's translation, with what `lopside translate --json` says about it."""

    translation: str
    source: Sentence
    """The line's tokens as the user wrote them, with no tags or quotation marks."""
    target: Sentence
    links: Links
    unknown: list[str]
    score: float


class Translator:
    """A system from `lopside export`, loaded once for any number of calls, from any threads."""

    def __init__(
        self, folder: str | Path, threads: int = 1, glossary: Terms = None, encoding: str = "utf-8"
    ) -> None:
        """Open a system. A `glossary` is a mapping, or a file in that `encoding`."""
        folder = Path(folder).absolute()
        manifest = Manifest.load(folder)
        rules = manifest.rules(folder)
        self._steps = _open_steps(manifest, folder, rules)
        first = self._steps.first
        self._languages = first.source.language, first.target.language
        self._segmenter = Segmenter(
            first.source, rules, Glossary.of(glossary, self._languages, encoding)
        )
        self._finisher = Finisher(first.source, first.target, rules, lambda: first.table)
        self._threads = threads
        self._at_once = self._steps.lines_at_once

    def translate(
        self, lines: Sequence[str], tags: Sequence[str] | None = None, glossary: Terms = None
    ) -> list[str]:
        """A line for each line, which may be raw or tokenised.

        A system that was trained with a file of tags needs a line of `tags` for each.
        A `glossary` takes the place of the translator's own.
        """
        return [found.translation for found in self._call(lines, tags, glossary, False)]

    def explain(
        self, lines: Sequence[str], tags: Sequence[str] | None = None, glossary: Terms = None
    ) -> list[Translation]:
        """As `translate`, with each line's word links, unknown words and score."""
        return self._call(lines, tags, glossary, True)

    def stream(
        self, path: Path | None, tags: Path | None = None, encoding: str = "utf-8"
    ) -> Iterator[list[str]]:
        """Batches of translations of a file or of standard input, as soon as their lines come."""
        batches = self.stream_explained(path, tags, encoding, all_links=False)
        return ([found.translation for found in batch] for batch in batches)

    def stream_explained(
        self, path: Path | None, tags: Path | None, encoding: str, all_links: bool = True
    ) -> Iterator[list[Translation]]:
        for lines, labels in self._read(path, tags, encoding):
            yield from self._batches(lines, labels, self._segmenter, all_links)

    def stream_prepared(
        self, path: Path | None, tags: Path | None, encoding: str
    ) -> Iterator[list[str]]:
        """Each whole line as the decoder would read it, for Moses to translate."""
        source = self._segmenter.source
        for lines, labels in self._read(path, tags, encoding):
            text = Text(list(map(source.plain_words, lines)))
            if labels is not None:
                text = Text.of_tagged(lines, list(labels), source)
            yield list(map(" ".join, self._steps.engine_input(text, self._steps.first)))

    def _read(
        self, path: Path | None, tags: Path | None, encoding: str
    ) -> Iterator[tuple[list[str], Sequence[Sentence] | None]]:
        tag_file = ParallelReader(tags, path, encoding, has_labels=True)
        done = 0
        for lines in lines_to_translate(path, encoding, self._languages[0]):
            yield lines, self._checked(lines, tag_file.beside(lines), tags, done + 1)
            done += len(lines)
        tag_file.finish()

    def _checked(
        self, lines: list[str], tags: list[Sentence] | None, name: object = "tags", first: int = 1
    ) -> Sequence[Sentence] | None:
        if tags is None:
            return None
        text = Text.of_tagged(lines, tags, self._segmenter.source)
        text.check_tags(name, first)
        return text.tags

    def _call(
        self, given: Sequence[str], tags: Sequence[str] | None, terms: Terms, all_links: bool
    ) -> list[Translation]:
        lines = api_lines(given)
        labels = self._checked(lines, None if tags is None else split_api_lines(tags, split_words))
        segmenter = self._segmenter
        if terms is not None:
            segmenter = replace(segmenter, glossary=Glossary.of(terms, self._languages))
        return list(chain.from_iterable(self._batches(lines, labels, segmenter, all_links)))

    def _batches(
        self,
        lines: list[str],
        tags: Sequence[Sentence] | None,
        segmenter: Segmenter,
        all_links: bool,
    ) -> Iterator[list[Translation]]:
        """Each thread takes a batch through all the steps: one decodes while another tokenises."""

        def translate(rows: slice) -> list[Translation]:
            labels = tags[rows] if tags else [None] * (rows.stop - rows.start)
            return self._translate(list(map(segmenter.passage, lines[rows], labels)), all_links)

        rounds = math.ceil(len(lines) / (self._at_once * self._threads))
        size = math.ceil(len(lines) / max(rounds * self._threads, 1))
        parts = _staggered(len(lines), max(size, _FEWEST_FOR_A_THREAD), self._threads)
        return thread_map(translate, parts, min(self._threads, len(parts)))

    def _translate(self, passages: list[Passage], all_links: bool) -> list[Translation]:
        segments = [segment for passage in passages for segment in passage.segments]
        parts = batched(segments, 2 * self._at_once)
        texts, totals = zip(*chain.from_iterable(map(self._steps.outputs, parts)), strict=True)
        finished = self._finisher.finish(passages, list(map(split_tokens, texts)), all_links)
        scores = iter(totals)
        return [
            Translation(
                line.text,
                [token for segment in passage.segments for token in segment.written],
                line.words,
                line.links,
                line.unknown,
                sum(islice(scores, len(passage.segments))),
            )
            for passage, line in zip(passages, finished, strict=True)
        ]


def _open_steps(manifest: Manifest, folder: Path, rules: TextRules) -> Steps:
    if not manifest.rescoring and manifest.source_orders == 1:
        return Steps(manifest, folder)
    from lopside.system.choosing_steps import OrderSteps, RescoredSteps  # slow to import

    if manifest.rescoring:
        return RescoredSteps(manifest, folder, rules)
    return OrderSteps(manifest, folder)


def _staggered(count: int, size: int, threads: int) -> list[slice]:
    """Runs of `size`, after a shorter one for each thread but the last.

    Threads that kept in step would all want the GIL at once, and then all leave it idle.
    """
    starts = list(accumulate(size * k // threads for k in range(threads)))
    starts += range(starts[-1], count, size)
    return list(starmap(slice, pairwise(sorted({min(k, count) for k in (*starts, count)}))))
