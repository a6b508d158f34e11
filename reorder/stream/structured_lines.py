"""Reorder lines with markup or multi-token chunks, or lines that need a k-best list."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from mtcore.errors import log
from mtcore.text.tokens import MAX_TOKENS, Sentence
from reorder.examples import Text
from reorder.lop.kbest import Scored, best_orders
from reorder.lop.problem import Problem, solve_problem
from reorder.reorderer import Reorderer
from reorder.stream.markup import Chunk, Segment


class ReorderedLine(NamedTuple):
    chunks: list[Chunk]
    orders: list[Scored]
    """Orders of the chunks, the model's choice first."""
    problems: list[tuple[int, Problem]]
    """The problem of each stretch that could move, with the index of its first chunk."""

    def text(self, order: Sequence[int]) -> str:
        return " ".join([text for index in order for text in self.chunks[index].text])

    def token_order(self, order: Sequence[int]) -> list[int]:
        return [token for index in order for token in self.chunks[index].tokens]

    @property
    def labels(self) -> Sentence:
        return [" ".join(chunk.text) for chunk in self.chunks]


def reorder_lines(
    model: Reorderer, lines: Sequence[list[Segment]], tagged: bool, count: int = 1
) -> Iterator[ReorderedLine]:
    """The `count` best orders of each parsed line. Each segment is scored as a sentence."""
    cut = [[piece for segment in line for piece in _pieces(segment)] for line in lines]
    free = [piece for line in cut for piece in line if len(piece) > 1]
    words = [[word for chunk in piece for word in chunk.words] for piece in free]
    tags = [[tag for chunk in piece for tag in chunk.tags] for piece in free]
    problems = model.problems(Text(words, tags if tagged else None))
    for pieces in cut:
        line = ReorderedLine([], [Scored(0.0, ())], [])
        for piece in pieces:
            start = len(line.chunks)
            orders = [Scored(0.0, (0,))]
            if len(piece) > 1:
                starts = list(accumulate((len(chunk.words) for chunk in piece[:-1]), initial=0))
                problem = next(problems).merged(starts)
                order = np.arange(len(piece), dtype=np.int32)
                solve_problem(problem, order, model.calibration.steps)
                orders = best_orders(problem, order, count)
                line.problems.append((start, problem))
            line.chunks.extend(piece)
            line.orders[:] = _extend(line.orders, orders, start, count)
        yield line


def _extend(heads: list[Scored], tails: list[Scored], start: int, count: int) -> list[Scored]:
    first, *others = product(heads, tails)
    best = heapq.nlargest(count - 1, others, key=lambda pair: pair[0].score + pair[1].score)
    return [
        Scored(head.score + tail.score, (*head.order, *(start + index for index in tail.order)))
        for head, tail in (first, *best)
    ]


def _pieces(segment: Segment) -> list[Segment]:
    """Cut at chunk edges into pieces that the model can take. A chunk with no word stays put."""
    pieces: list[Segment] = []
    size = 0
    for chunk in segment:
        size += len(chunk.words)
        if size > MAX_TOKENS and pieces:
            log.warning("A sentence has over %d words: reordering it in pieces", MAX_TOKENS)
        if not (pieces and chunk.words and pieces[-1][-1].words) or size > MAX_TOKENS:
            pieces.append([])
            size = len(chunk.words)
        pieces[-1].append(chunk)
    return pieces
