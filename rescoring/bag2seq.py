"""bag2seq (Hasler et al. 2017): an LSTM that attends to an order-free encoding of its words.

Unlike the paper's, this one normalises over the words still in the bag. It therefore needs no
softmax over the vocabulary, and trains in minutes on a CPU.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mtcore import neural
from mtcore.arrays import Array, Ragged
from mtcore.errors import LopsideError, log
from mtcore.modelfile import ModelFile
from mtcore.progress import progress
from mtcore.text import MAX_TOKENS, Sentence
from mtcore.threads import slices
from mtcore.vocabulary import Vocabulary
from rescoring.settings import Bag2seqTraining

_KIND = "bag2seq"
_HEADS = 4
_EXCLUDED = -1e9
_TRAINING_TOKENS, _SCORING_TOKENS = 1024, 4096
_RATE = 4e-3


class _Bags(NamedTuple):
    embedded: Tensor  # [bag, slot, width]
    annotations: Tensor
    keys: Tensor


class _Network(nn.Module):
    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        # With no positions, self-attention cannot tell one order of the bag from another.
        self.encoder = nn.TransformerEncoderLayer(
            width, _HEADS, 2 * width, dropout=0.0, batch_first=True, norm_first=True
        )
        self.start = nn.Parameter(torch.zeros(1, 1, width))
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.readout = nn.Linear(2 * width, width)

    def encode(self, words: Tensor) -> _Bags:
        """From [bag, slot] ids, padded with -1."""
        embedded = self.embedding(words.clamp(min=0))
        annotations = self.encoder(embedded, src_key_padding_mask=words < 0)
        return _Bags(embedded, annotations, self.key(annotations))

    def choose(self, bags: _Bags, states: Tensor, left: Tensor) -> Tensor:
        """Log-probabilities [bag, state, slot] over the slots that each state has `left`."""
        scale, bias = states.shape[-1] ** -0.5, torch.where(left, 0.0, _EXCLUDED)
        attention = torch.baddbmm(bias, self.query(states), bags.annotations.mT, alpha=scale)
        context = attention.softmax(dim=-1) @ bags.annotations
        wish = self.readout(torch.cat([states, context], dim=-1)).tanh()
        return torch.baddbmm(bias, wish, bags.keys.mT, alpha=2 * scale).log_softmax(dim=-1)

    def forward(self, words: Tensor) -> Tensor:
        """For each padded sentence, the log-probability of taking its slots from left to right."""
        bags, real = self.encode(words), words >= 0
        inputs = torch.cat([self.start.expand(len(words), -1, -1), bags.embedded[:, :-1]], dim=1)
        left = real[:, None, :].expand(-1, words.shape[1], -1).triu()
        steps = self.choose(bags, self.decoder(inputs)[0], left).diagonal(dim1=1, dim2=2)
        return (steps * real).sum(dim=1)


@dataclass(frozen=True)
class Bag2seq:
    vocabulary: Vocabulary
    network: _Network
    training: Bag2seqTraining

    @classmethod
    def train(cls, sentences: Sequence[Sentence], training: Bag2seqTraining) -> "Bag2seq":
        sentences = [sentence for sentence in sentences if 1 < len(sentence) <= MAX_TOKENS]
        if not sentences:
            raise LopsideError("bag2seq needs sentences of two words or more. Check the text.")
        torch.manual_seed(training.seed)
        vocabulary = Vocabulary.of(sentences, ["<unk>"], min_count=2)
        network = _Network(len(vocabulary), training.width).to(neural.device())
        _fit(network, vocabulary.encode(sentences), training)
        return cls(vocabulary, network.eval(), training)

    @classmethod
    def load(cls, path: Path) -> "Bag2seq":
        file = ModelFile.load(path, [_KIND])
        training = Bag2seqTraining(**file.header["training"])
        network = _Network(len(file.header["words"]), training.width)
        neural.load_weights(network, file.arrays)
        return cls(
            Vocabulary(file.header["words"], 0), network.to(neural.device()).eval(), training
        )

    def save(self, path: Path) -> None:
        header = {"words": self.vocabulary.words, "training": asdict(self.training)}
        ModelFile(_KIND, header, neural.weights_of(self.network)).save(path)

    @torch.inference_mode()
    def score(self, sentences: Sequence[Sentence]) -> Array:
        """log P(order | bag). A sentence past the length limit is scored in pieces."""
        cuts = [
            (k, part)
            for k, words in enumerate(sentences)
            for part in slices(len(words), MAX_TOKENS)
        ]
        pieces = [sentences[k][part] for k, part in cuts]
        corpus = self.vocabulary.encode(pieces)
        scores = np.array([_log_relabellings(piece) for piece in pieces], float)
        for rows in neural.batches_by_length(corpus.lengths, _SCORING_TOKENS):
            scores[rows] += self.network(neural.padded(corpus.take(rows), -1)).cpu().numpy()
        return np.bincount(np.array([k for k, _ in cuts], int), scores, len(sentences))

    @torch.inference_mode()
    def begin(self, bags: Sequence[Sentence]) -> "_Prefixes":
        words = neural.padded(self.vocabulary.encode(bags))
        spellings = neural.tensor(np.array([[bag.index(word) for word in bag] for bag in bags]))
        same = (spellings[:, :, None] == spellings[:, None, :]).float()
        _, state = self.network.decoder(self.network.start.expand(len(bags), -1, -1))
        left = torch.ones_like(words, dtype=torch.bool)[:, None]
        return _Prefixes(
            self.network, self.network.encode(words), same, torch.cat(state)[:, :, None], left
        )


@dataclass(frozen=True)
class _Prefixes:
    network: _Network
    bags: _Bags
    same: Tensor  # [bag, slot, slot]: whether two slots hold one word
    state: Tensor  # [2, bag, prefix, width]: the LSTM's output and cell
    left: Tensor  # [bag, prefix, slot]

    @torch.inference_mode()
    def next_scores(self) -> Array:
        copies = (self.left.float() @ self.same).clamp(min=1)
        return (
            (self.network.choose(self.bags, self.state[0], self.left) + copies.log()).cpu().numpy()
        )

    @torch.inference_mode()
    def extend(self, parents: Array, slots: Array) -> "_Prefixes":
        bags = torch.arange(len(parents), device=self.left.device)[:, None]
        origin, chosen = neural.tensor(parents), neural.tensor(slots)
        inputs = self.bags.embedded[bags, chosen].flatten(0, 1)[:, None]
        previous = self.state[:, bags, origin].flatten(1, 2).contiguous()
        state = torch.cat(self.network.decoder(inputs, (previous[:1], previous[1:]))[1])
        left = self.left[bags, origin].scatter(2, chosen[..., None], False)
        return _Prefixes(
            self.network, self.bags, self.same, state.unflatten(1, parents.shape), left
        )

    def end_scores(self) -> Array:
        return np.zeros(self.left.shape[:2])


def _log_relabellings(sentence: Sentence) -> float:
    """Copies of a word may fill its places in any order, and all those paths are one sentence."""
    return sum(math.lgamma(count + 1) for count in Counter(sentence).values() if count > 1)


def _fit(network: _Network, corpus: Ragged, training: Bag2seqTraining) -> None:
    random = np.random.default_rng(training.seed)
    passes = [
        neural.batches_by_length(corpus.lengths, _TRAINING_TOKENS, random)
        for _ in range(training.passes)
    ]
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.05, fused=True)
    schedule = neural.warm_up_and_decay(optimiser, sum(map(len, passes)))
    for number, batches in enumerate(passes, 1):
        total = 0.0
        for rows in progress(batches, f"bag2seq, pass {number}", len(batches)):
            loss = -network(neural.padded(corpus.take(rows), -1)).sum()
            optimiser.zero_grad()
            (loss / _TRAINING_TOKENS).backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        perplexity = math.exp(total / len(corpus.values))
        log.info("bag2seq, pass %d: training perplexity %.2f", number, perplexity)
