"""The distinct prefixes of some sentences. Those of an n-best list are under half of its tokens."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array, Ragged
from mtcore.training.tensors import batches_by_length, padded, tensor
from rescoring.models.neural.network import Memory, Network

_SCORING_TOKENS = 8192


class Level(NamedTuple):
    """The prefixes of one length."""

    cells: Tensor
    parents: Tensor  # the index of each one's parent in the level before


class PrefixTree(NamedTuple):
    """Each prefix has a cell in a [context, place] grid. Cells are counted row by row."""

    last_tokens: Tensor  # [context, place], as is `lengths`
    lengths: Tensor
    levels: list[Level]
    cells: Tensor  # [sentence, position]: the prefix that comes before each token

    def read(self, lstm: nn.LSTM, inputs: Tensor) -> Tensor:
        """The output of a one-layer LSTM at each cell, from the input for its last token."""
        outputs = torch.zeros_like(inputs)
        hidden = cell = torch.zeros_like(inputs[:, 0])
        for cells, parents in self.levels:
            before = hidden.index_select(0, parents), cell.index_select(0, parents)
            words = inputs.flatten(0, 1).index_select(0, cells)
            hidden, cell = torch.lstm_cell(words, before, *lstm.all_weights[0])
            outputs.flatten(0, 1)[cells] = hidden
        return outputs

    def sums(self, values: Tensor) -> Tensor:
        """At each cell, the sum of the values along its prefix."""
        sums = values.clone()
        running = torch.zeros_like(values[:, 0])
        for cells, parents in self.levels:
            running = running[parents] + values.flatten(0, 1)[cells]
            sums.flatten(0, 1)[cells] = running
        return sums

    def before_tokens(self, values: Tensor) -> Tensor:
        """[sentence, position, width]: the values at the cell before each token."""
        return embedding(self.cells, values.flatten(0, 1))

    @classmethod
    def of(cls, sentences: Ragged, context_of: Array) -> "PrefixTree":
        """The tree of some sentences. Contexts are numbered from 0, and each has a sentence."""
        tokens = sentences.grid(-1)
        count = context_of.max() + 1
        owners = [np.arange(count)]
        parents = [np.arange(count)]
        words = [np.full(count, BEGIN)]
        nodes = np.zeros(tokens.shape, np.int64)  # counted within each level
        nodes[:, 0] = context_of
        for length in range(1, tokens.shape[1]):
            live = np.flatnonzero(tokens[:, length] >= 0)
            keys = nodes[live, length - 1] << 32 | tokens[live, length - 1]
            edges, nodes[live, length] = np.unique(keys, return_inverse=True)
            parents.append(edges >> 32)
            words.append(edges & 0xFFFFFFFF)
            owners.append(owners[-1][parents[-1]])
        levels = Ragged.from_lengths(np.concatenate(owners), list(map(len, owners)))
        by_context = np.argsort(levels.values, kind="stable")
        grid = Ragged.from_lengths(by_context, np.bincount(levels.values)).grid(-1)
        cells = np.empty_like(by_context)
        cells[by_context] = np.flatnonzero(grid >= 0)
        parts = zip(np.split(cells, levels.offsets[1:-1]), parents, strict=True)
        return cls(
            tensor(np.concatenate(words)[grid]),
            tensor(levels.row_numbers()[grid]),
            [Level(*map(tensor, part)) for part in parts],
            tensor(cells[nodes + levels.offsets[:-1]]),
        )


class TreeScoring(Network):
    """A network that scores all the rows of some contexts together, and a shared prefix once."""

    @abstractmethod
    def score_tree(
        self, memory: Memory, tree: PrefixTree, owners: Tensor, tokens: Tensor
    ) -> Tensor:
        """[sentence]: the sum of its step scores. `owners` has each sentence's context."""

    def score_rows(self, contexts: Ragged, context_of: Array, rows: Ragged) -> Array:
        totals = np.zeros(rows.size)
        sizes = np.bincount(context_of, rows.lengths).astype(int)
        for chosen in map(np.sort, batches_by_length(sizes, _SCORING_TOKENS)):
            batch = np.flatnonzero(np.isin(context_of, chosen))
            owners = np.searchsorted(chosen, context_of[batch])
            sentences = rows.take(batch)
            memory = self.encode(padded(contexts.take(chosen), -1))
            tree = PrefixTree.of(sentences, owners)
            scores = self.score_tree(memory, tree, tensor(owners), padded(sentences, -1))
            totals[batch] = scores.cpu().numpy()
        return totals
