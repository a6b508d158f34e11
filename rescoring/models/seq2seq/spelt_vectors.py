"""Word vectors that are sums over a word and its letter n-grams, as `Spelling` gives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import END
from mtcore.kernels.arrays import Ragged
from mtcore.training import tensors
from rescoring.models.alphabet import Symbols
from rescoring.models.neural.network import Network
from rescoring.models.seq2seq.spelling import Spelling

_NGRAM_WEIGHT = 0.7  # over the square root of their number


class SpeltVectors(nn.Module):
    def __init__(self, spelling: Spelling, width: int) -> None:
        super().__init__()
        self.words = spelling.words
        self.weight = nn.Parameter(0.1 * torch.randn(spelling.size, width))
        self.weight.data[self.words :] *= 0.3

    def forward(self, ids: Tensor) -> Tensor:
        """[word, width], from rows in which each word's id is followed by those of its n-grams."""
        ids = ids[ids >= 0]
        is_word = ids < self.words
        owners = is_word.cumsum(dim=0) - 1
        shares = torch.where(is_word, 1, _NGRAM_WEIGHT * (owners.bincount() - 1).rsqrt()[owners])
        starts = is_word.nonzero()[:, 0]
        return functional.embedding_bag(
            ids, self.weight, starts, mode="sum", per_sample_weights=shares
        )


class _SpeltEmbedding(nn.Module):
    """Stands in for the `nn.Embedding` of a fixed vocabulary."""

    def __init__(self, symbols: Symbols, width: int) -> None:
        super().__init__()
        spelling = Spelling(symbols)
        words = symbols.vocabulary.words
        rows = [[k, *spelling.ngram_ids(word if k > END else "")] for k, word in enumerate(words)]
        self._ids = tensors.padded(Ragged.from_rows(rows), -1)
        self.vectors = SpeltVectors(spelling, width).to(tensors.device())

    def forward(self, tokens: Tensor) -> Tensor:
        distinct, places = tokens.unique(return_inverse=True)
        return functional.embedding(places, self.vectors(self._ids[distinct]))

    @property
    def weight(self) -> Tensor:
        return self.vectors(self._ids)


@contextmanager
def spelt_in_training(network: Network, symbols: Symbols) -> Iterator[None]:
    """The words that a network writes are all known, so their vectors can be summed at the end."""
    plain = cast(nn.Embedding, network.embedding)
    spelt = _SpeltEmbedding(symbols, plain.embedding_dim)
    network.add_module("embedding", spelt)
    yield
    plain.weight.data.copy_(spelt.weight.detach())
    network.embedding = plain
