"""Word ordering as a filter: line n out is the bag of line n in, put in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mtcore.formats.nbest import Hypothesis
from mtcore.formats.nbest_lines import format_line
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.io.reading import read_batches
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import Sentence
from rescoring.models.model_text import preparations_for
from rescoring.search.bag_search import SearchSettings, order_bags, require_sources
from rescoring.wordmodel import Mix, Sources
from third_party.preparation import NO_HINTS, UNRECORDED, Hints, Preparation, Preparations


@dataclass(frozen=True)
class OrderingFilter:
    mix: Mix
    search: SearchSettings
    nbest: int | None = None
    """Print so many orders of each bag, as a Moses n-best list."""
    tab_separated: bool = False
    threads: int = 1
    hints: Hints = NO_HINTS

    def run(
        self, text: Path | None, source: Path | None = None, encoding: str = "utf-8"
    ) -> Iterator[list[str]]:
        """Batches of output lines."""
        require_sources([model for model, _ in self.mix], source is not None)
        source_file = ParallelReader(source, text, encoding, self._source.words)
        number = 0
        for lines in read_batches(text, encoding):
            yield self.order(lines, source_file.beside(lines), number)
            number += len(lines)
        source_file.finish()

    def order_lines(self, lines: Sequence[str], sources: Sequence[str] | None) -> list[str]:
        return self.order(
            lines, None if sources is None else list(map(self._source.words, sources))
        )

    def order(self, lines: Sequence[str], sources: Sources, first: int = 0) -> list[str]:
        """The output for some lines, in the user's own tokens. `first` is the first one's id."""
        bags = list(map(self._units, lines))
        standard = [list(map(self._standard, bag)) for bag in bags]
        found = order_bags(standard, self.mix, self.search, sources, self.threads, self.nbest or 1)
        return [
            self._line(row, [bag[slot] for slot in slots], score)
            for row, (bag, orderings) in enumerate(zip(bags, found, strict=True), first)
            for score, slots in orderings
        ]

    @cached_property
    def _preparations(self) -> Preparations:
        return preparations_for([model for model, _ in self.mix], (NO_HINTS, self.hints))

    @property
    def _source(self) -> Preparation:
        return self._preparations.source or UNRECORDED

    @property
    def _target(self) -> Preparation:
        return self._preparations.target or UNRECORDED

    def _units(self, line: str) -> Sentence:
        if not self.tab_separated:
            return whole_words(self._target.tokens(line))
        is_raw = self._target.is_raw(line)
        split = self._target.with_hints(Hints(tokenize=is_raw)).tokens
        return [" ".join(words) for words in map(split, line.split("\t")) if words]

    def _standard(self, unit: str) -> str:
        return unit if unit.isascii() else " ".join(self._target.standard(unit.split(" ")))

    def _line(self, row: int, units: Sentence, score: float) -> str:
        if self.nbest:
            units = [unit.replace("|||", "&#124;" * 3) for unit in units]
            return format_line(Hypothesis.of(row, units, {"Order0": [score]}, score))
        return ("\t" if self.tab_separated else " ").join(units)
