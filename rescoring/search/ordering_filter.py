"""Word ordering as a filter: line n out is the bag of line n in, put in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mtcore.formats.nbest import Hypothesis
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.io.reading import read_batches
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import Sentence
from rescoring.search.bag_search import SearchSettings, order_bags, require_sources
from rescoring.wordmodel import Mix
from third_party.moses_tokenizer import splitter


@dataclass(frozen=True)
class OrderingFilter:
    mix: Mix
    search: SearchSettings
    nbest: int | None = None
    """Print so many orders of each bag, as a Moses n-best list."""
    tab_separated: bool = False
    threads: int = 1
    raw_language: str | None = None

    def run(
        self, text: Path | None, source: Path | None = None, encoding: str = "utf-8"
    ) -> Iterator[list[str]]:
        """Batches of output lines."""
        require_sources([model for model, _ in self.mix], source is not None)
        source_file, number = ParallelReader(source, text, encoding), 0
        for lines in read_batches(text, encoding):
            bags, sources = list(map(self._units, lines)), source_file.take(len(lines))
            found = order_bags(bags, self.mix, self.search, sources, self.threads, self.nbest or 1)
            yield [
                self._line(row, [bag[slot] for slot in slots], score)
                for row, (bag, orderings) in enumerate(zip(bags, found, strict=True), number)
                for score, slots in orderings
            ]
            number += len(lines)
        source_file.finish()

    def _units(self, line: str) -> Sentence:
        split = splitter(self.raw_language)
        if self.tab_separated:
            return [" ".join(words) for words in map(split, line.split("\t")) if words]
        return whole_words(split(line))

    def _line(self, row: int, units: Sentence, score: float) -> str:
        if self.nbest:
            units = [unit.replace("|||", "&#124;" * 3) for unit in units]
            return str(Hypothesis.of(row, units, {"Order0": [score]}, score))
        return ("\t" if self.tab_separated else " ").join(units)
