"""What the neural word models have in common: they read a context, and then one token at a time."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array, Ragged
from mtcore.training import tensors

Tensors = tuple[Tensor, ...]

EXCLUDED = -1e9
_SCORING_TOKENS = 4096


class Network(nn.Module):
    """A memory's tensors are [row, ...] and a state's are [row, prefix, ...]. Padding is -1."""

    def encode(self, contexts: Tensor) -> Tensors:
        """The memory of each row's bag or source."""
        return (contexts,)

    def start(self, memory: Tensors, length: int) -> Tensors:
        """One empty prefix for each row, which will grow to at most `length` tokens."""
        raise NotImplementedError

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensors:
        """The state after [row, prefix] tokens. It may write into the old one."""
        raise NotImplementedError

    def scores(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensor:
        """[row, prefix, token]: the score of each of a row's tokens coming next."""
        raise NotImplementedError

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        """Summed over the tokens. Outside training it is minus their exact log-probability."""
        raise NotImplementedError

    def score_rows(self, contexts: Ragged, context_of: Array, rows: Ragged) -> Array:
        """Walk down the tree of the rows' prefixes, so that what they share is computed once."""
        tokens, totals = rows.grid(-1), np.zeros(rows.size)
        memory = self.encode(tensors.padded(contexts, -1))
        state = self.start(memory, tokens.shape[1])
        nodes, owners = context_of.astype(np.int64), np.arange(contexts.size)
        for column in tokens.T:
            live = np.flatnonzero(column >= 0)
            edges, nodes[live] = np.unique(nodes[live] << 32 | column[live], return_inverse=True)
            parents, words = edges >> 32, tensors.tensor(edges & 0xFFFFFFFF)[:, None]
            owners = owners[parents]
            own, state = take(memory, owners), take(state, parents)
            totals[live] += self.scores(own, state, words).flatten().cpu().numpy()[nodes[live]]
            state = self.step(own, state, words)
        return totals


class Parallel(Network):
    """A network that can score all the positions of a row at once, which beats sharing prefixes."""

    def whole(self, memory: Tensors, tokens: Tensor) -> Tensor:
        """[row]: the sum of its step scores."""
        raise NotImplementedError

    def score_rows(self, contexts: Ragged, context_of: Array, rows: Ragged) -> Array:
        """The rows of a batch that have one bag or source share its encoding."""
        totals = np.zeros(rows.size)
        for batch in tensors.batches_by_length(rows.lengths, _SCORING_TOKENS):
            distinct, places = np.unique(context_of[batch], return_inverse=True)
            memory = take(self.encode(tensors.padded(contexts.take(distinct), -1)), places)
            totals[batch] = self.whole(memory, tensors.padded(rows.take(batch), -1)).cpu().numpy()
        return totals


def preceding(tokens: Tensor) -> Tensor:
    """What a decoder reads before each token."""
    return functional.pad(tokens[:, :-1].clamp(min=0), (1, 0), value=BEGIN)


def take(tensors: Tensors, rows: Array | Tensor) -> Tensors:
    index = torch.as_tensor(rows, device=tensors[0].device)
    return tuple(tensor.index_select(0, index) for tensor in tensors)


class LockedDropout(nn.Dropout):
    """One mask for all the positions of a row (Gal and Ghahramani 2016), which is also cheaper."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        return input * functional.dropout(torch.ones_like(input[:, :1]), self.p)


def both_ways(onward: nn.LSTM, backward: nn.LSTM, inputs: Tensor, lengths: Tensor) -> Tensor:
    """A bidirectional LSTM. Rows are reversed within their lengths, which beats packing them."""
    places = torch.arange(inputs.shape[1], device=inputs.device)
    mirror = (lengths[:, None] - 1 - places).clamp(min=0)[..., None]
    behind = backward(inputs.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
    return torch.cat([onward(inputs)[0], behind], dim=-1)


def lstm_step(lstm: nn.LSTM, inputs: Tensor, hidden: Tensor, cell: Tensor) -> Tensors:
    """From inputs [row, prefix, width] and states [row, prefix, layer, width], the next states."""
    states = []
    for layer, weights in enumerate(lstm.all_weights):
        previous = [part[:, :, layer].flatten(0, 1) for part in (hidden, cell)]
        flat = torch.lstm_cell(inputs.flatten(0, 1), previous, *weights)
        states.append([part.unflatten(0, inputs.shape[:2]) for part in flat])
        inputs = states[-1][0]
    return tuple(torch.stack(parts, dim=2) for parts in zip(*states, strict=True))
