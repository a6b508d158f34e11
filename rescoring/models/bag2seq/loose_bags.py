"""bag2seq for a loose bag, which has words to spare and lacks others, as a list's likely words do.

The pointer network gets two more slots to point at. `</s>` ends the sentence with words left over.
`<s>` is a sentinel (Merity et al. 2017): the next word is not in the bag, so the language model
scores it. The weights are those that order a whole bag, and the sentinel tells the two tasks apart.
"""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN, END
from rescoring.models.bag2seq.lookahead import successor_loss
from rescoring.models.bag2seq.pointer_network import (
    SMALLEST,
    SUCCESSOR_WEIGHT,
    Memory,
    PointerBag2seq,
    State,
)
from rescoring.models.neural.network import EXCLUDED
from rescoring.models.neural.neural_word_model import NeuralWordModel
from rescoring.models.neural.prefix_tree import PrefixTree, TreeScoring
from rescoring.models.neural.trained_model import TrainedModel

_ENDLESS = 1 << 20  # copies of the sentinel
# How a training bag is loosened.
_FEWEST_MISSING = 0.05
_MOST_MISSING = 0.5
_REPLACED = 0.7  # the share of the missing words for which a like word comes in
_SPARE = 0.3
_CANDIDATES = 256
_LIKENESS = 8.0


class LooseBag2seq(TreeScoring):
    """A pointer network's view of loose bags."""

    def __init__(self, pointer: PointerBag2seq) -> None:
        super().__init__()
        self.pointer = pointer

    def encode(self, contexts: Tensor) -> Memory:
        memory = self.pointer.encode(functional.pad(contexts, (1, 0), value=BEGIN))
        is_always_open = (memory.bags == BEGIN) | (memory.bags == END)
        return memory._replace(copies=memory.copies.masked_fill(is_always_open, _ENDLESS))

    def start(self, memory: Memory, length: int) -> State:
        return self.pointer.start(memory, length)

    def step(self, memory: Memory, state: State, tokens: Tensor) -> State:
        return self.pointer.step(memory, state, tokens)

    def scores(self, memory: Memory, state: State, tokens: Tensor) -> Tensor:
        hidden = state.hidden[:, :, 0]
        shares = self.pointer.point(memory, hidden, state.used)
        matches = (memory.bags[..., None] == tokens[:, None]).float()  # [row, slot, token]
        is_left = (state.used <= memory.copies[:, None]).float() @ matches > 0
        words = tokens.clamp(min=0)
        unseen = hidden @ self.pointer.embedding(words).mT + self.pointer.bias[words][:, None]
        return torch.where(is_left, _log(shares @ matches), _log(shares[..., :1]) + unseen)

    def score_tree(
        self, memory: Memory, tree: PrefixTree, owners: Tensor, tokens: Tensor
    ) -> Tensor:
        by_prefix = tree.read(self.pointer.decoder, self.pointer.embedding(tree.last_tokens))
        used = tree.sums((tree.last_tokens[..., None] == memory.bags[:, None]).float())
        by_slot = self.pointer.point(memory, by_prefix, used), used, by_prefix
        shares, used, hidden = map(tree.before_tokens, by_slot)
        matches = (tokens[..., None] == memory.bags[owners, None]).float()
        scores, is_left = _of_own_slots(shares, matches, used <= memory.copies[owners, None])
        words = tokens.clamp(min=0)
        unseen = (hidden * self.pointer.embedding(words)).sum(dim=-1) + self.pointer.bias[words]
        return ((scores + unseen * ~is_left) * (tokens >= 0)).sum(dim=1)

    def pointing_loss(self, bags: Tensor, hidden: Tensor, tokens: Tensor) -> Tensor:
        """The loss of the choice of slots. The language model has a loss of its own."""
        memory = self.encode(bags)
        matches = (tokens[..., None] == memory.bags[:, None]).float()
        used = matches.cumsum(dim=1) - matches
        shares = self.pointer.point(memory, hidden, used)
        scores, is_left = _of_own_slots(shares, matches, used <= memory.copies[:, None])
        loss = -(scores * (tokens >= 0)).sum()
        if self.pointer.lookahead:
            slots = tokens.masked_fill(~is_left & (tokens >= 0), BEGIN)
            loss += SUCCESSOR_WEIGHT * successor_loss(memory.successors, memory.bags, slots)
        return loss


class ChoosingBag2seq(PointerBag2seq):
    """The pointer network, which learns from each sentence's own bag and from a loose one."""

    def training_loss(self, memory: Memory, hidden: Tensor, tokens: Tensor) -> Tensor:
        loose = LooseBag2seq(self).pointing_loss(self._loosened(memory.bags), hidden, tokens)
        return super().training_loss(memory, hidden, tokens) + loose

    @torch.no_grad()
    def _loosened(self, bags: Tensor) -> Tensor:
        """The bags with some words gone, and with spare ones that are like their own."""
        is_word = (bags >= 0) & (bags != END)
        chance = torch.rand((2, *bags.shape), device=bags.device)
        rates = torch.empty_like(chance[0, :, :1]).uniform_(_FEWEST_MISSING, _MOST_MISSING)
        is_missing = is_word & (chance[0] < rates)
        has_rival = is_word & (chance[1] < torch.where(is_missing, _REPLACED, _SPARE))
        rivals = torch.full_like(bags, -1)
        rivals[has_rival] = self._like(bags[has_rival], bags[is_word])
        loose = torch.cat([bags.masked_fill(is_missing, -1), rivals], dim=1)
        return loose.sort(descending=True).values[:, : int((loose >= 0).sum(dim=1).max())]

    def _like(self, words: Tensor, others: Tensor) -> Tensor:
        """For each word, one of the others, drawn by how near their vectors are."""
        candidates = others[torch.randint(len(others), (_CANDIDATES,), device=others.device)]
        own, theirs = (functional.normalize(self.embedding(ids)) for ids in (words, candidates))
        scores = (_LIKENESS * own @ theirs.T).masked_fill(words[:, None] == candidates, EXCLUDED)
        return candidates[torch.multinomial(scores.float().softmax(dim=1), 1)[:, 0]]


class ChoosingModel(TrainedModel):
    """A bag2seq model that is also a `BagChooser`."""

    def choosing(self) -> NeuralWordModel:
        network = LooseBag2seq(cast(PointerBag2seq, self.network))
        traits = self.traits._replace(reads="source", can_choose=False)
        return NeuralWordModel(traits, network, self.alphabet, self.alphabet)


def _of_own_slots(shares: Tensor, matches: Tensor, is_open: Tensor) -> tuple[Tensor, Tensor]:
    """From [row, position, slot], the score of each token's slot, and whether the bag had one."""
    is_left = (matches * is_open).any(dim=2)
    return _log(torch.where(is_left, (shares * matches).sum(dim=2), shares[..., 0])), is_left


def _log(shares: Tensor) -> Tensor:
    return shares.clamp(min=SMALLEST).log()
