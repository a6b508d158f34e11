"""A learnt future cost for bag2seq: what choosing the next word costs the rest of the bag.

A word that is the likely successor of an unused word should not be used yet. Each word gets a
distribution over its successor, and a few Sinkhorn iterations turn those into a soft matching, in
which each unused word has one successor and one predecessor. A word's score falls with the demand
for it as a successor in that matching, so a narrow beam loses little.
"""

import torch
from torch import Tensor, nn

from mtcore.engine.ngram.automaton import END
from rescoring.models.neural.network import EXCLUDED

_MAX_COUNT = 15
_SLACK = 1e-3
_MIN_DEMAND = 1e-2


class Lookahead(nn.Module):
    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.rounds = rounds
        self.probe = nn.Linear(width, width)
        self.strength = nn.Parameter(torch.ones(1))
        self.countdown = nn.Embedding(_MAX_COUNT + 1, width)
        nn.init.zeros_(self.countdown.weight)

    def successors(self, bags: Tensor, annotations: Tensor, keys: Tensor) -> Tensor:
        """[row, slot, slot]: P(the second slot follows the first). Each bag includes `</s>`."""
        itself = torch.eye(bags.shape[1], dtype=torch.bool, device=bags.device)
        scores = self.probe(annotations) @ keys.mT
        return scores.masked_fill((bags < 0)[:, None] | itself, EXCLUDED).softmax(dim=-1)

    def count(self, is_left: Tensor) -> Tensor:
        """[row, prefix, width]: an embedding of the number of words left."""
        return self.countdown(is_left.sum(dim=-1).clamp(max=_MAX_COUNT))

    def costs(self, bags: Tensor, successors: Tensor, is_left: Tensor, scores: Tensor) -> Tensor:
        """The future cost of each choice. It, `is_left` and `scores` are [row, prefix, slot]."""
        next_word = scores.softmax(dim=-1)
        scaling = is_open = (is_left | (bags == END)[:, None]).float()
        for _ in range(self.rounds):
            demand = (is_left / (scaling @ successors.mT + _SLACK)) @ successors
            scaling = is_open / (demand + next_word + _SLACK)
        return self.strength * (demand + _MIN_DEMAND).log()


def successor_loss(successors: Tensor, bags: Tensor, tokens: Tensor) -> Tensor:
    """Minus the log-probability of each token as the successor of the one before."""
    matches = (tokens[..., None] == bags[:, None]).float()  # [row, position, slot]
    before = matches[:, :-1] / matches[:, :-1].sum(dim=-1, keepdim=True).clamp(min=1)
    probs = (before @ successors * matches[:, 1:]).sum(dim=-1)
    return -(probs[tokens[:, 1:] >= 0] + 1e-8).log().sum()
