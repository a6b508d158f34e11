"""The reordering stage on CoNLL-U: each tree is written as soon as its empty line has come."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mtcore.errors import line_error, log
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.formats.treebank import COLUMNS, Tree, read_trees
from mtcore.text.tokens import MAX_TOKENS, Sentence
from reorder.examples import Text
from reorder.reorderer import Reorderer
from reorder.stream.output_formats import ORDER_FORMATS
from reorder.stream.tree_orders import TreeOrders


@dataclass(frozen=True)
class TreebankFilter:
    model: Reorderer
    name: str
    """Of the input, for errors."""
    format: str = "text"
    """One of `ORDER_FORMATS`. With `text`, the output is CoNLL-U."""
    projective: bool = False

    def run(self, batches: Iterable[list[str]], tags: ParallelReader) -> Iterator[list[str]]:
        """A model that needs tags gets UPOS, unless there is a file of them."""
        for trees in self._trees(batches):
            given = tags.take(len(trees))
            if given is None and self.model.needs_tags:
                given = [tree.tags for tree in trees]
            orders = zip(trees, self._orders(trees, given), strict=True)
            yield [line for tree, order in orders for line in self._show(tree, order)]
        tags.finish()

    def _trees(self, batches: Iterable[list[str]]) -> Iterator[list[Tree]]:
        pending = list[str]()
        first_line = 1
        columns: Sequence[str] = COLUMNS
        for lines in batches:
            ends = (k for k, line in enumerate(lines, len(pending) + 1) if not line.strip())
            end = max(ends, default=0)
            pending += lines
            trees = list(read_trees(pending[:end], self.name, first_line, columns))
            yield trees
            columns = trees[-1].columns if trees else columns
            del pending[:end]
            first_line = first_line + end
        yield list(read_trees(pending, self.name, first_line, columns))

    def _orders(self, trees: list[Tree], tags: list[Sentence] | None) -> list[list[int]]:
        text = Text([tree.forms for tree in trees], tags)
        rows = []
        for row, tree in enumerate(trees):
            if tags and len(tags[row]) != len(tree.words):
                problem = f"{len(tree.words)} words but {len(tags[row])} tags"
                raise line_error(self.name, tree.line, f"{problem}. Give one for each word.")
            if len(tree.words) > MAX_TOKENS:
                message = "%s, line %d: the sentence has over %d words, and keeps its order"
                log.warning(message, self.name, tree.line, MAX_TOKENS)
            elif tree.words:
                rows.append(row)
        orders = [list(range(len(tree.words))) for tree in trees]
        for row, problem_of_tree in zip(rows, self.model.problems(text.take(rows)), strict=True):
            search = TreeOrders(trees[row], problem_of_tree, self.model.calibration.steps)
            try:
                orders[row] = search.by_subtrees() if self.projective else search.free()
            except ValueError as error:
                raise line_error(self.name, trees[row].line, str(error)) from None
        return orders

    def _show(self, tree: Tree, order: list[int]) -> list[str]:
        if self.format == "text":
            return tree.lines(order)
        forms = tree.forms
        return [ORDER_FORMATS[self.format](" ".join(forms[word] for word in order), order)]
