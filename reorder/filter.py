"""The reordering stage as a filter: line n out belongs to line n in, as soon as that has come."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from mtcore.errors import LopsideError, line_error
from mtcore.reading import name_of, read_batches
from mtcore.text import Sentence, split_tokens
from reorder.alternatives import MAX_ORDERS, Scored, format_lattice, swaps_between
from reorder.lines import ReorderedLine, reorder_lines
from reorder.markup import Conventions, Segment, parse_line
from reorder.permutations import format_orders, permute
from reorder.reorderer import Reorderer
from third_party.tokenizer import splitter


@dataclass(frozen=True)
class Filter:
    model: Reorderer
    conventions: Conventions = field(default_factory=Conventions)
    format: str = "text"
    """One of text, order, json, lattice and explain."""
    nbest: int = 1
    threads: int = 1
    raw_language: str | None = None
    """Tokenise the lines first, as text of this language."""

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
        tag_file, chunk_file = (_Companion(path, text, encoding) for path in (tags, chunks))
        done = 0
        for lines in read_batches(text, encoding):
            if self.raw_language:
                lines = list(map(" ".join, map(splitter(self.raw_language), lines)))
            tag_rows, label_rows = tag_file.take(len(lines)), chunk_file.take(len(lines))
            is_simple = not (tags or chunks) and self.conventions.is_simple("\n".join(lines))
            if is_simple and self.nbest == 1 and self.format in ("text", "order"):
                yield self._reorder_simple(lines)
            else:
                rows = enumerate(zip(lines, tag_rows, label_rows, strict=True), done + 1)
                parsed = [self._parse(text, number, *row) for number, row in rows]
                tagged = bool(tags) or self.conventions.tag_factor is not None
                results = enumerate(reorder_lines(self.model, parsed, tagged, self.nbest), done)
                yield [out for number, line in results for out in self._format(number, line)]
            done += len(lines)
        tag_file.finish()
        chunk_file.finish()

    def _reorder_simple(self, lines: list[str]) -> list[str]:
        sentences = list(map(split_tokens, lines))
        orders = self.model.orders(sentences, threads=self.threads)
        if self.format == "order":
            return format_orders(orders)
        return list(map(" ".join, permute(sentences, orders)))

    def _parse(
        self,
        path: Path | None,
        number: int,
        line: str,
        tags: Sentence | None,
        labels: Sentence | None,
    ) -> list[Segment]:
        try:
            return parse_line(line, self.conventions, tags, labels)
        except ValueError as error:
            raise line_error(name_of(path), number, str(error)) from None

    def _format(self, number: int, line: ReorderedLine) -> list[str]:
        if self.format == "explain":
            return _explain(line)
        if self.format == "lattice":
            return [_lattice(number, line)]
        entries = [
            {
                "text": line.text(order),
                "order": line.token_order(order),
                "score": round(score, 4) + 0.0,
            }
            for score, order in line.orders
        ]
        if self.format == "json":
            listed = {"nbest": entries} if self.nbest > 1 else {}
            return [json.dumps(entries[0] | listed, ensure_ascii=False)]
        shown = [
            line.text(order)
            if self.format == "text"
            else " ".join(map(str, line.token_order(order)))
            for _, order in line.orders
        ]
        if self.nbest == 1:
            return shown
        scores = (entry["score"] for entry in entries)
        return [
            f"{number} ||| {text} ||| LOP0= {s} ||| {s}"
            for text, s in zip(shown, scores, strict=True)
        ]


class _Companion:
    """A file that is read in step with the text."""

    def __init__(self, path: Path | None, text: Path | None, encoding: str) -> None:
        self._path, self._text, self._taken = path, name_of(text), 0
        self._lines = (line for batch in read_batches(path, encoding) for line in batch)

    def take(self, count: int) -> list[Sentence | None]:
        if self._path is None:
            return [None] * count
        rows: list[Sentence | None] = list(map(split_tokens, islice(self._lines, count)))
        if len(rows) < count:
            raise self._mismatch(self._taken + len(rows), f"at least {self._taken + count}")
        self._taken += count
        return rows

    def finish(self) -> None:
        if self._path and (extra := sum(1 for _ in self._lines)):
            raise self._mismatch(self._taken + extra, self._taken)

    def _mismatch(self, own: int, other: object) -> LopsideError:
        return LopsideError(
            f"{self._path} has {own} lines but {self._text} has {other}. Give one for each line."
        )


def _lattice(number: int, line: ReorderedLine) -> str:
    tokens = split_tokens(" ".join(line.labels))
    if any(chunk.has_markup for chunk in line.chunks):
        raise line_error("the input", number + 1, "a lattice cannot hold markup. Remove the tags.")
    return format_lattice(tokens, [Scored(s, tuple(line.token_order(o))) for s, o in line.orders])


def _explain(line: ReorderedLine) -> list[str]:
    best = line.orders[0]
    out = [f"in:  {' '.join(line.labels)}", f"out: {line.text(best.order)}"]
    for start, problem in line.problems:
        labels = line.labels[start : start + len(problem.matrix)]
        order = [index - start for index in best.order[start : start + len(labels)]]
        out += ["", "The reward for keeping the row before the column:"]
        out.append(" " * 12 + "".join(f"{label[:6]:>7}" for label in labels[1:]))
        for row, label in enumerate(labels[:-1]):
            cells = "".join(f"{value:7.2f}" for value in problem.matrix[row, row + 1 :])
            out.append(f"{label[:12]:<12}{' ' * 7 * row}{cells}")
        for run, passed, gain in swaps_between(problem, order):
            moved, jumped = (" ".join(labels[index] for index in part) for part in (run, passed))
            out.append(f"[{moved}] moves before [{jumped}]: {gain:+.2f}")
    return [*out, f"gain over the unchanged order, with neighbour rewards: {best.score:+.2f}", ""]
