"""What a choice of the next word costs the rest of its bag.

A word that another word is waiting for should not be spent now. So each word gets a distribution
over its successor, and a few rounds of Sinkhorn's scaling turn those into a soft matching, in which
each word that is left has one successor and one predecessor. A word's score falls with the claim
that the others then have on it. That is a learnt future cost, so a narrow beam loses little.
"""

import torch
from torch import Tensor, nn

from mtcore.engine.ngram.automaton import END
from rescoring.networks.network import EXCLUDED

_MOST_COUNTED = 15
_SLACK, _SMALLEST_CLAIM = 1e-3, 1e-2


class Lookahead(nn.Module):
    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.rounds = rounds
        self.probe = nn.Linear(width, width)
        self.strength = nn.Parameter(torch.ones(1))
        self.countdown = nn.Embedding(_MOST_COUNTED + 1, width)
        nn.init.zeros_(self.countdown.weight)

    def successors(self, bags: Tensor, annotations: Tensor, keys: Tensor) -> Tensor:
        """[row, slot, slot]: the chance that the second follows the first. A bag holds `</s>`."""
        itself = torch.eye(bags.shape[1], dtype=torch.bool, device=bags.device)
        scores = self.probe(annotations) @ keys.mT
        return scores.masked_fill((bags < 0)[:, None] | itself, EXCLUDED).softmax(dim=-1)

    def count(self, is_left: Tensor) -> Tensor:
        """[row, prefix, width]: a vector for how many words are left."""
        return self.countdown(is_left.sum(dim=-1).clamp(max=_MOST_COUNTED))

    def costs(self, bags: Tensor, successors: Tensor, is_left: Tensor, scores: Tensor) -> Tensor:
        """[row, prefix, slot], as are `is_left` and the prefix's own `scores`."""
        wishes = scores.softmax(dim=-1)
        offers = is_open = (is_left | (bags == END)[:, None]).float()
        for _ in range(self.rounds):
            claims = (is_left / (offers @ successors.mT + _SLACK)) @ successors
            offers = is_open / (claims + wishes + _SLACK)
        return self.strength * (claims + _SMALLEST_CLAIM).log()


def succession_loss(successors: Tensor, bags: Tensor, tokens: Tensor) -> Tensor:
    """Minus the log-probability of each token as the successor of the one before."""
    holds = (tokens[..., None] == bags[:, None]).float()  # [row, position, slot]
    before = holds[:, :-1] / holds[:, :-1].sum(dim=-1, keepdim=True).clamp(min=1)
    chances = (before @ successors * holds[:, 1:]).sum(dim=-1)
    return -(chances[tokens[:, 1:] >= 0] + 1e-8).log().sum()
