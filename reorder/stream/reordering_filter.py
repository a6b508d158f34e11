"""The reordering stage as a filter: line n out belongs to line n in, as soon as that has come."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from mtcore.errors import LopsideError, line_error
from mtcore.formats.bitext import require_sentences
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.formats.treebank import is_treebank
from mtcore.io.reading import name_of, read_batches
from mtcore.text.tokens import Sentence, split_tokens
from mtcore.text.unicode_forms import with_plain_spaces
from reorder.lop.kbest import MAX_ORDERS
from reorder.permutations import permute
from reorder.reorderer import Reorderer
from reorder.stream.markup import Conventions, parse_line
from reorder.stream.output_formats import ORDER_FORMATS, format_line
from reorder.stream.structured_lines import reorder_lines
from reorder.stream.treebank_filter import TreebankFilter
from third_party.preparation import NO_HINTS, Hints, Preparation


@dataclass(frozen=True)
class Filter:
    model: Reorderer
    conventions: Conventions = field(default_factory=Conventions)
    format: str = "text"
    """One of `ORDER_FORMATS`, or json, lattice or explain."""
    nbest: int = 1
    threads: int = 1
    hints: Hints = NO_HINTS
    projective: bool = False
    """In a treebank, move only whole subtrees."""

    def __post_init__(self) -> None:
        if not 1 <= self.nbest <= MAX_ORDERS:
            raise LopsideError(f"Cannot list {self.nbest} orders. Ask for 1 to {MAX_ORDERS}.")

    def run(
        self,
        text: Path | None,
        tags: Path | None = None,
        chunks: Path | None = None,
        encoding: str = "utf-8",
    ) -> Iterator[list[str]]:
        """Batches of output lines. `tags` and `chunks` have a label for each token of the text."""
        tag_file, chunk_file = (
            ParallelReader(path, text, encoding, has_labels=True) for path in (tags, chunks)
        )
        batches = read_batches(text, encoding)
        start = list(islice(batches, 1))
        if any(map(is_treebank, start)) and not self.conventions.plain:
            if self.nbest > 1 or self.format not in ORDER_FORMATS or chunks or self.hints.tokenize:
                problem = f"{name_of(text)} is a treebank, which has one order and its own tokens"
                remedy = "Leave out --nbest, --chunks and --tokenize, and give another --format"
                raise LopsideError(f"{problem}. {remedy} only if it is order or positions.")
            trees = TreebankFilter(self.model, name_of(text), self.format, self.projective)
            return trees.run(chain(start, batches), tag_file)
        if self.projective and start:
            raise LopsideError(f"{name_of(text)} has no trees. Give CoNLL-U, or no --projective.")
        if start and not self.conventions.plain:
            require_sentences(start[0], name_of(text), bool(self.hints.tokenize))
        return self._run_on_lines(chain(start, batches), name_of(text), tag_file, chunk_file)

    def _run_on_lines(
        self,
        batches: Iterable[list[str]],
        name: str,
        tag_file: ParallelReader,
        chunk_file: ParallelReader,
    ) -> Iterator[list[str]]:
        done = 0
        tags = tag_file.path
        chunks = chunk_file.path
        for lines in batches:
            tag_rows = tag_file.beside(lines) or [None] * len(lines)  # type: ignore[list-item]
            label_rows = chunk_file.beside(lines) or [None] * len(lines)  # type: ignore[list-item]
            lines = list(map(self._tokenised, lines, tag_rows if tags else label_rows))
            is_simple = not (tags or chunks) and self.conventions.is_simple("\n".join(lines))
            if is_simple and self.nbest == 1 and self.format in ORDER_FORMATS:
                yield self._reorder_simple(lines)
            else:
                rows = enumerate(zip(lines, tag_rows, label_rows, strict=True), done + 1)
                parsed = []
                for number, (line, *labels) in rows:
                    try:
                        parsed.append(parse_line(line, self.conventions, *labels))
                    except ValueError as error:
                        raise line_error(name, number, str(error)) from None
                tagged = bool(tags) or self.conventions.tag_factor is not None
                results = enumerate(reorder_lines(self.model, parsed, tagged, self.nbest), done)
                outputs = (format_line(self.format, *result, self.nbest) for result in results)
                yield list(chain.from_iterable(outputs))
            done += len(lines)
        tag_file.finish()
        chunk_file.finish()

    @cached_property
    def _preparation(self) -> Preparation:
        return self.model.preparation.with_hints(self.hints)

    def _tokenised(self, line: str, labels: Sentence | None) -> str:
        """The line with a plain space between its tokens. Markup is cut only on request."""
        if not (self.hints.tokenize or self.conventions.is_simple(line)):
            return with_plain_spaces(line) if self._preparation.splits_at_any_space else line
        if labels is None:
            return " ".join(self._preparation.tokens(line))
        return " ".join(self._preparation.labelled_tokens(line, len(labels)))

    def _reorder_simple(self, lines: list[str]) -> list[str]:
        sentences = list(map(split_tokens, lines))
        orders = self.model.orders(sentences, threads=self.threads)
        texts = map(" ".join, permute(sentences, orders))
        return list(map(ORDER_FORMATS[self.format], texts, orders.rows()))
