"""The distinct prefixes of some sentences. Those of an n-best list are under half of its tokens."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array, Ragged
from mtcore.training.tensors import tensor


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
