"""The order of a dependency tree's words: free, or by whole subtrees.

Either way, a multiword token stays whole, and the relations that Universal Dependencies always
draws from left to right keep their direction.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, chain

import numpy as np

from mtcore.formats.treebank import Tree
from reorder.lop.problem import Problem, solve_problem

Unit = list[int]
"""Words that move as one, in their order."""

_LEFT_TO_RIGHT = ("conj", "fixed", "flat", "appos", "goeswith")
_NEVER = 1e5  # a reward for keeping a pair that no gain from a swap can outweigh


class TreeOrders:
    def __init__(self, tree: Tree, problem: Problem, steps: int) -> None:
        self._heads = tree.heads
        self._neighbours = problem.neighbours
        self._steps = steps
        self._tied = {word for span in tree.multiwords for word in span[:-1]}  # to the next word
        keep = problem.matrix.copy()
        for word, (row, head) in enumerate(zip(tree.words, self._heads, strict=True)):
            relation = row.deprel.partition(":")[0]
            if relation in _LEFT_TO_RIGHT and head is not None and 0 <= head < word:
                keep[head, word] = _NEVER
                self._tied.update(range(head, word) if relation == "goeswith" else ())
        self._gains = keep - keep.T

    def free(self) -> Unit:
        return self._arrange([word] for word in range(len(self._heads)))

    def by_subtrees(self) -> Unit:
        """An order that keeps each subtree together.

        Each head is ordered among its dependents' subtrees. Raises ValueError for no tree.
        """
        children = defaultdict[int | None, list[int]](list)
        for word, head in enumerate(self._heads):
            children[head].append(word)

        def subtree(head: int) -> Unit:
            members = sorted([*children[head], head] if head >= 0 else children[head])
            return self._arrange([word] if word == head else subtree(word) for word in members)

        order = subtree(-1)
        if len(order) < len(self._heads):
            raise ValueError("the heads do not make a tree. Fix them, or leave out --projective.")
        # A crossing arc can part tied words, so each is taken from its first one.
        starts = (word for word in order if word - 1 not in self._tied)
        return [word for start in starts for word in self._run_from(start)]

    def _run_from(self, word: int) -> Unit:
        return [word, *self._run_from(word + 1)] if word in self._tied else [word]

    def _arrange(self, parts: Iterable[Unit]) -> Unit:
        """A unit that is tied to a word outside the parts stays at that edge."""
        units: list[Unit] = []
        for part in parts:
            if units and units[-1][-1] in self._tied and units[-1][-1] + 1 == part[0]:
                units[-1] += part
            else:
                units.append(part)
        first = units.pop(0) if units and units[0][0] - 1 in self._tied else []
        last = units.pop() if units and units[-1][-1] in self._tied else []
        order = np.arange(len(units), dtype=np.int32)
        if len(units) > 1:
            solve_problem(self._problem_of(units), order, self._steps)
        return [*first, *(word for index in order for word in units[index]), *last]

    def _problem_of(self, units: list[Unit]) -> Problem:
        cells = np.ix_(*[list(chain(*units))] * 2)
        neighbours = self._neighbours[cells] if self._neighbours.size else self._neighbours
        starts = list(accumulate(map(len, units[:-1]), initial=0))
        return Problem(np.triu(self._gains[cells]), neighbours).merged(starts)
