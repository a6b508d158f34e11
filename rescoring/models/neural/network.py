"""The base of the neural word models, which encode a context and then read token by token."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array, Ragged
from mtcore.training import tensors
from rescoring.models.alphabet import Symbols

Tensors = tuple[Tensor, ...]
Memory = Any  # a tuple of tensors, whose fields each network names for itself
State = Any  # likewise

EXCLUDED = -1e9
_SCORING_TOKENS = 4096


class Network(nn.Module, ABC):
    """A network that encodes a context, and then reads a sentence token by token.

    A memory's tensors are [row, ...] and a state's are [row, prefix, ...]. Padding is -1.
    """

    def encode(self, contexts: Tensor) -> Memory:
        """Encode each row's bag or source sentence into the memory that the decoder reads."""
        return (contexts,)

    def in_training(self, target: Symbols) -> AbstractContextManager[None]:
        """The context in which it learns to write these symbols."""
        return nullcontext()

    def words_in(self, contexts: Ragged) -> Array:
        """The length of each row, as the encoder sees it."""
        return contexts.lengths

    @abstractmethod
    def start(self, memory: Memory, length: int) -> State:
        """One empty prefix for each row, which will grow to at most `length` tokens."""

    @abstractmethod
    def step(self, memory: Memory, state: State, tokens: Tensor) -> State:
        """The state after [row, prefix] tokens. It may write into the old one."""

    @abstractmethod
    def scores(self, memory: Memory, state: State, tokens: Tensor) -> Tensor:
        """[row, prefix, token]: the score of each of a row's tokens coming next."""

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        """The loss summed over tokens. In eval mode it is the exact negative log-likelihood."""
        raise NotImplementedError

    def score_rows(self, contexts: Ragged, context_of: Array, rows: Ragged) -> Array:
        """Score the rows along their prefix tree, so that a shared prefix is computed once."""
        tokens = rows.grid(-1)
        totals = np.zeros(rows.size)
        memory = self.encode(tensors.padded(contexts, -1))
        state = self.start(memory, tokens.shape[1])
        nodes = context_of.astype(np.int64)
        owners = np.arange(contexts.size)
        for column in tokens.T:
            live = np.flatnonzero(column >= 0)
            edges, nodes[live] = np.unique(nodes[live] << 32 | column[live], return_inverse=True)
            parents = edges >> 32
            words = tensors.tensor(edges & 0xFFFFFFFF)[:, None]
            owners = owners[parents]
            context = take(memory, owners)
            state = take(state, parents)
            totals[live] += self.scores(context, state, words).flatten().cpu().numpy()[nodes[live]]
            state = self.step(context, state, words)
        return totals


class Parallel(Network):
    """A network that can score all the positions of a row at once, which beats sharing prefixes."""

    @abstractmethod
    def score_whole(self, memory: Memory, tokens: Tensor) -> Tensor:
        """[row]: the sum of each row's step scores."""

    def score_rows(self, contexts: Ragged, context_of: Array, rows: Ragged) -> Array:
        """Score the rows in batches. Rows with the same bag or source share its encoding."""
        totals = np.zeros(rows.size)
        for batch in tensors.batches_by_length(rows.lengths, _SCORING_TOKENS):
            distinct, places = np.unique(context_of[batch], return_inverse=True)
            memory = take(self.encode(tensors.padded(contexts.take(distinct), -1)), places)
            tokens = tensors.padded(rows.take(batch), -1)
            totals[batch] = self.score_whole(memory, tokens).cpu().numpy()
        return totals


def shift_right(tokens: Tensor) -> Tensor:
    """The decoder's inputs for teacher forcing: the tokens shifted right, after `<s>`."""
    return functional.pad(tokens[:, :-1].clamp(min=0), (1, 0), value=BEGIN)


def map_tensors(function: Callable[[Tensor], Tensor], parts: Tensors) -> Any:
    """Apply a function to each tensor of a memory or state, and keep the tuple's type."""
    return getattr(parts, "_make", tuple)(map(function, parts))


def take(parts: Tensors, rows: Array | Tensor) -> Any:
    index = torch.as_tensor(rows, device=parts[0].device)
    return map_tensors(lambda part: part.index_select(0, index), parts)


class LockedDropout(nn.Dropout):
    """One mask for all the positions of a row (Gal and Ghahramani 2016), which is also cheaper."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        return input * functional.dropout(torch.ones_like(input[:, :1]), self.p)


class GatedLayer(nn.Module):
    """A residual feed-forward layer with a SwiGLU (Shazeer 2020)."""

    def __init__(self, width: int, inner: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.dropout = LockedDropout(dropout)
        self.up = nn.Linear(width, 2 * inner)
        self.down = nn.Linear(inner, width)

    def forward(self, inputs: Tensor) -> Tensor:
        gates, values = self.up(self.norm(inputs)).chunk(2, dim=-1)
        return inputs + self.dropout(self.down(functional.silu(gates) * values))


def bidirectional(onward: nn.LSTM, backward: nn.LSTM, inputs: Tensor, lengths: Tensor) -> Tensor:
    """A bidirectional LSTM. Rows are reversed within their lengths, which beats packing them."""
    rows, places = (torch.arange(size, device=inputs.device) for size in inputs.shape[:2])
    mirror = len(places) * rows[:, None] + (lengths[:, None] - 1 - places).clamp(min=0)

    def reverse(vectors: Tensor) -> Tensor:
        return functional.embedding(mirror, vectors.flatten(0, 1))

    return torch.cat([onward(inputs)[0], reverse(backward(reverse(inputs))[0])], dim=-1)


def lstm_step(lstm: nn.LSTM, inputs: Tensor, hidden: Tensor, cell: Tensor) -> Tensors:
    """From inputs [row, prefix, width] and states [row, prefix, layer, width], the next states."""
    states = []
    for layer, weights in enumerate(lstm.all_weights):
        previous = [part[:, :, layer].flatten(0, 1) for part in (hidden, cell)]
        flat = torch.lstm_cell(inputs.flatten(0, 1), previous, *weights)
        states.append([part.unflatten(0, inputs.shape[:2]) for part in flat])
        inputs = states[-1][0]
    return tuple(torch.stack(parts, dim=2) for parts in zip(*states, strict=True))
